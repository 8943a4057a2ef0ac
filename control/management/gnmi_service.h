#pragma once

#include <memory>

namespace grpc {
class Service;
}

namespace weft {

class Operations;

// gNMI for operators, as docs/management.md describes it. `operations` must outlive it. A stream
// never ends by itself, so shut the server down with a deadline.
std::unique_ptr<grpc::Service> MakeGnmiService(Operations& operations);

}  // namespace weft
