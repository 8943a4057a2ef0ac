// UET's atomic operations. Operands and fetched values are big-endian, as on the wire.
#pragma once

#include "proto/ses.h"

namespace weft {

// 0 for a type that Weft does not implement.
size_t ElementBytes(AtomicType type);

// Whether the operation is defined on that type, and implemented.
ReturnCode CheckAtomic(AtomicOp op, AtomicType type);

// Applies a checked operation to each element of `target`, which is aligned. Unless it has two
// operands, `operands` is as long as `target`. `fetched` is empty, or takes the first old value.
void ApplyAtomic(const AtomicExtension& atomic, Bytes operands, MutableBytes target,
                 MutableBytes fetched);

// Copies elements from the host's byte order to the wire's, or back.
void SwapElements(size_t element_bytes, Bytes from, uint8_t* to);

}  // namespace weft
