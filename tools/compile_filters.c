/* Prints the built-in filters as C. Compiling one at start-up would double the time it takes. */
#include "seccomp.h"

static int print_filter(const struct filter_request *request)
{
    AUTO_ARENA struct arena arena = {0};
    struct filter filter;
    struct error error;
    if (filter_compile(&arena, request, &filter, &error) < 0) {
        fprintf(stderr, "compile_filters: %s\n", error.text);
        return -1;
    }
    puts("{(const struct sock_filter[]){");
    for (size_t i = 0; i < filter.length; i++) {
        const struct sock_filter *step = &filter.program[i];
        printf("    {%#x, %u, %u, %#x},\n", step->code, step->jt, step->jf, step->k);
    }
    printf("}, %u},\n", filter.length);
    return 0;
}

int main(int count, char **arguments)
{
    if (count != 2) {
        fputs("usage: compile_filters x86_64|aarch64\n", stderr);
        return EXIT_FAILURE;
    }
    for (enum syscall_list list = 0; list < SYSCALL_LIST_COUNT; list++)
        if (print_filter(&(struct filter_request){.base = list, .architecture = arguments[1]}) < 0)
            return EXIT_FAILURE;
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
