/* Marks bytes for the address sanitizer. Other builds do nothing, and need none of its headers. */
#ifndef EK_IR_POISON_H
#define EK_IR_POISON_H

#ifndef __has_feature
#define __has_feature(feature) 0 /* NOLINT(*-reserved-identifier,cert-dcl*) */
#endif

#if __has_feature(address_sanitizer) || defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#define EK_POISONS 1
#define EK_POISON ASAN_POISON_MEMORY_REGION
#define EK_UNPOISON ASAN_UNPOISON_MEMORY_REGION
#else
#define EK_POISONS 0
#define EK_POISON(start, size) ((void)(start), (void)(size))
#define EK_UNPOISON EK_POISON
#endif

#endif
