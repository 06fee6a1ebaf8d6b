// A pass plugin, its diagnostics and two of LLVM's helpers have no C entry.
#include "host.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

void ek_host_report(LLVMValueRef instruction, const char *message, bool is_error, bool in_front_end)
{
    const Instruction &at = *unwrap<Instruction>(instruction);
    const DiagnosticSeverity severity = is_error ? DS_Error : DS_Warning;

    if (in_front_end && at.hasMetadata("srcloc"))
        at.getContext().diagnose(DiagnosticInfoInlineAsm(at, message, severity));
    else
        at.getContext().diagnose(
            DiagnosticInfoUnsupported(*at.getFunction(), message, at.getDebugLoc(), severity));
}

const char *ek_host_string(LLVMValueRef pointer, size_t *length)
{
    StringRef text;

    if (!getConstantStringInfo(unwrap(pointer), text))
        return nullptr;
    *length = text.size();
    return text.empty() ? "" : text.data();
}

LLVMValueRef ek_host_make_call(LLVMValueRef site)
{
    auto *invoke = dyn_cast<InvokeInst>(unwrap(site));

    return invoke ? wrap(changeToCall(invoke)) : site;
}

namespace
{
struct Einkorn : PassInfoMixin<Einkorn> {
    std::string defaults;
    bool in_front_end;

    static bool isRequired()
    {
        return true;
    } // so at -O0 too

    PreservedAnalyses run(Module &module, ModuleAnalysisManager &)
    {
        return ek_plugin_run(wrap(&module), defaults.c_str(), in_front_end)
                   ? PreservedAnalyses::none()
                   : PreservedAnalyses::all();
    }
};
} // namespace

static void register_pass(PassBuilder &builder)
{
    // First, while each call still has its own source: later passes merge calls that look alike.
    builder.registerPipelineStartEPCallback([](ModulePassManager &passes, OptimizationLevel) {
        passes.addPass(Einkorn{{}, "", true});
    });
    builder.registerPipelineParsingCallback(
        [](StringRef name, ModulePassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
            if (!PassBuilder::checkParametrizedPassName(name, "einkorn"))
                return false;
            passes.addPass(Einkorn{{}, name.split('<').second.rsplit('>').first.str(), false});
            return true;
        });
}

extern "C" [[gnu::visibility("default")]] PassPluginLibraryInfo llvmGetPassPluginInfo()
{
    return {LLVM_PLUGIN_API_VERSION, "einkorn", EK_VERSION, register_pass};
}
