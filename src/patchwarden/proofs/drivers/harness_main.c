/* Runs a libFuzzer harness on each named file, as libFuzzer does. It is valid C89 and C++. */
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif
int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size);
__attribute__((weak)) int LLVMFuzzerInitialize(int *argc, char ***argv);
#ifdef __cplusplus
}
#endif

int main(int argc, char **argv)
{
    int index, status = 0;

    if (LLVMFuzzerInitialize)
        LLVMFuzzerInitialize(&argc, &argv);
    for (index = 1; index < argc; index++) {
        FILE *file;
        unsigned char *data;
        size_t size;

        if (argv[index][0] == '-')
            continue;
        file = fopen(argv[index], "rb");
        if (!file || fseek(file, 0, SEEK_END))
            return 2;
        size = (size_t)ftell(file);
        rewind(file);
        data = (unsigned char *)malloc(size); /* no larger, so that a sanitizer sees an overrun */
        if (fread(data, 1, size, file) != size)
            return 2;
        fclose(file);
        status |= LLVMFuzzerTestOneInput(data, size) != 0;
        free(data);
    }
    return status;
}
