#include <stddef.h>

// <wchar.h> declares it only under _XOPEN_SOURCE, which Swift's Glibc module is built without.
int wcwidth(wchar_t character);
