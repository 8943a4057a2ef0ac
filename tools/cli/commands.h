// Each adds its commands to `weft`, or to `weft bench`.
#pragma once

#include "tools/cli/flags.h"

namespace weft {

void AddCollectiveBenchCommands(CLI::App& bench, Chosen& chosen);
void AddTransportBenchCommand(CLI::App& bench, Chosen& chosen);
void AddControlBenchCommand(CLI::App& bench, Chosen& chosen);
void AddInspectCommands(CLI::App& app, Chosen& chosen);
void AddLabCommands(CLI::App& app, Chosen& chosen);
void AddManageCommands(CLI::App& app, Chosen& chosen);
void AddPodCommands(CLI::App& app, Chosen& chosen);
void AddSimCommand(CLI::App& app, Chosen& chosen);

}  // namespace weft
