// LLD and LLVM's MessagePack documents have no C entry.
#include "backend/compile/shims.h"

#include <lld/Common/Driver.h>
#include <llvm-c/Core.h>
#include <llvm/BinaryFormat/MsgPackDocument.h>
#include <mutex>

LLD_HAS_DRIVER(elf)

static LLVMMemoryBufferRef buffer_of(const std::string &bytes)
{
    return LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.data(), bytes.size(), "");
}

bool ek_lld_run(const char *const *arguments, size_t count, LLVMMemoryBufferRef *output)
{
    static std::mutex not_reentrant;
    const std::lock_guard<std::mutex> lock(not_reentrant);
    std::string linked, errors;
    llvm::raw_string_ostream out(linked), err(errors);
    bool done = !lld::lldMain({arguments, count}, out, err, {{lld::Gnu, &lld::elf::link}}).retCode;

    *output = buffer_of(done ? linked : errors);
    return done;
}

LLVMMemoryBufferRef ek_msgpack_merge(const char *const *maps, const size_t *sizes, size_t count,
                                     const char *list_key)
{
    using llvm::msgpack::DocNode;
    llvm::msgpack::Document whole;
    std::string bytes;

    // Answers with the position in a list at which the new items go.
    auto merge = [&](DocNode *into, DocNode, DocNode key) {
        return key.isString() && key.getString() == list_key ? int(into->getArray().size()) : 0;
    };
    for (size_t i = 0; i < count; i++)
        if (!whole.readFromBlob({maps[i], sizes[i]}, false, merge))
            return nullptr;
    whole.writeToBlob(bytes);
    return buffer_of(bytes);
}
