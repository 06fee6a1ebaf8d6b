// LLD and LLVM's MessagePack documents have no C entry.
#include "backend/compile/shims.h"

#include <lld/Common/Driver.h>
#include <llvm-c/Core.h>
#include <llvm/BinaryFormat/MsgPackDocument.h>
#include <llvm/Support/CommandLine.h>
#include <map>
#include <mutex>

LLD_HAS_DRIVER(elf)

using llvm::msgpack::DocNode;
using llvm::msgpack::Document;

static const char kernels[] = "amdhsa.kernels";

static LLVMMemoryBufferRef buffer_of(const std::string &bytes)
{
    return LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.data(), bytes.size(), "");
}

// LLD resets all of LLVM's options that it can find, but they belong to the host: clang's -mllvm.
using HiddenOptions = std::map<llvm::cl::SubCommand *, llvm::cl::SubCommand>;

static void swap_options(HiddenOptions &hidden)
{
    for (llvm::cl::SubCommand *command : llvm::cl::getRegisteredSubcommands()) {
        std::swap(command->OptionsMap, hidden[command].OptionsMap);
        std::swap(command->PositionalOpts, hidden[command].PositionalOpts);
        std::swap(command->SinkOpts, hidden[command].SinkOpts);
        std::swap(command->ConsumeAfterOpt, hidden[command].ConsumeAfterOpt);
    }
}

LLVMMemoryBufferRef ek_lld_run(const char *const *arguments, size_t count)
{
    static std::mutex not_reentrant;
    const std::lock_guard<std::mutex> lock(not_reentrant);
    std::string errors;
    llvm::raw_string_ostream out(errors);
    HiddenOptions hidden;

    swap_options(hidden);
    lld::Result result = lld::lldMain({arguments, count}, out, out, {{lld::Gnu, &lld::elf::link}});
    swap_options(hidden);

    return result.retCode ? buffer_of(errors) : nullptr;
}

LLVMMemoryBufferRef ek_metadata_merge(const char *const *maps, const size_t *sizes, size_t count)
{
    Document whole;
    std::string bytes;

    // Gives the position in a list at which new items go. All but the kernels are the same.
    auto merge = [](DocNode *into, DocNode, DocNode key) {
        return key.isString() && key.getString() == kernels ? int(into->getArray().size()) : 0;
    };
    for (size_t i = 0; i < count; i++)
        if (!whole.readFromBlob({maps[i], sizes[i]}, false, merge))
            return nullptr;
    whole.writeToBlob(bytes);
    return buffer_of(bytes);
}

int ek_metadata_number(const char *map, size_t size, const char *key)
{
    Document metadata;

    if (!metadata.readFromBlob({map, size}, false))
        return 0;

    DocNode number = metadata.getRoot().getMap()[kernels].getArray()[0].getMap()[key];

    return number.isEmpty() ? 0 : int(number.getUInt());
}
