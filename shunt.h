// All of shunt for applications. One operator's header, such as <shunt/ops/add.h>, compiles faster.
#pragma once

#include <shunt/backends/cpu/threads.h>
#include <shunt/backends/lazy/lazy.h>
#include <shunt/dispatcher/plugin.h>
#include <shunt/graph/compile.h>
#include <shunt/graph/models/checkpoint.h>
#include <shunt/graph/models/model.h>
#include <shunt/graph/optim.h>
#include <shunt/graph/print.h>
#include <shunt/ops/autograd/engine.h>
#include <shunt/ops/autograd/grad_mode.h>
#include <shunt/ops/autograd/gradcheck.h>
#include <shunt/ops/core/dlpack.h>
#include <shunt/ops/core/from_blob.h>
#include <shunt/ops/core/random.h>
#include <shunt/ops/core/reduction.h>
#include <shunt/ops/functionalize/functionalize.h>
#include <shunt/ops/nested/nested.h>
#include <shunt/ops/operators.h>
#include <shunt/ops/views/replay.h>
