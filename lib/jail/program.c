#include "lib/jail/program.h"

#include "lib/base/path.h"
#include "lib/jail/environment.h"

/* With a `table`, as the jail will see it. */
static const char *host_path_of(const struct mount_table *table, const char *path)
{
    struct error unused;
    if (!table)
        return path;
    path = path[0] == '/' ? table_resolve(table, path, false, &unused) : NULL;
    return path ? table_host_path(table, path) : NULL;
}

static const char *search_in(struct arena *arena, const struct mount_table *table, const char *name,
                             const char *search)
{
    if (strchr(name, '/'))
        return name;
    const char *not_executable = NULL;
    char *rest = arena_text(arena, search ? search : FALLBACK_PATH);
    for (const char *folder; name[0] && (folder = strsep(&rest, ":"));) {
        const char *path = path_join(arena, folder[0] ? folder : ".", name);
        const char *file = host_path_of(table, path);
        struct stat status;
        if (!file || stat(file, &status) < 0 || S_ISDIR(status.st_mode))
            continue;
        if (access(file, X_OK) == 0)
            return path;
        not_executable = not_executable ? not_executable : path;
    }
    return not_executable;
}

const char *find_program(struct arena *arena, const char *name, const char *search)
{
    return search_in(arena, NULL, name, search);
}

/* A toolchain under the home folder needs its whole folder, not just its bin. */
static const char *folder_to_show(struct arena *arena, const char *home, const char *program)
{
    const char *below = home && !same(home, "/") ? path_below(home, program) : NULL;
    if (!below)
        return path_parent(arena, program);
    /* These hold the files of many programs, credentials too. */
    static const char *const shared[] = {".config/", ".local/", ".local/share/", ".local/state/"};
    size_t length = 0;
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if (starts_with(below, shared[i]))
            length = strlen(shared[i]);
    length += strcspn(below + length, "/");
    return arena_printf(arena, "~/%.*s", (int)length, below);
}

void check_for_hidden_program(struct plan *plan)
{
    struct arena *arena = plan->arena;
    struct error unused;
    const char *name = plan->arguments.items[0];
    const char *callers_search = getenv("PATH");
    const char *search = environment_get(&plan->variables, "PATH");
    const char *callers = find_program(arena, name, callers_search);
    if (!callers || (callers[0] != '/' && !plan->folders.directory))
        return;
    callers = path_join(arena, plan->directory, callers);
    const char *inside = host_path_of(&plan->mounts, callers);
    if ((inside && access(inside, F_OK) == 0) || access(callers, X_OK) < 0)
        return;

    /* The name may show, as a symlink to what does not. */
    const bool folder_shows = host_path_of(&plan->mounts, path_parent(arena, callers));
    const char *hidden =
        folder_shows ? resolve_any(arena, callers, &unused) : path_clean(arena, callers);
    const char *folder = folder_to_show(arena, plan->folders.home, hidden ? hidden : callers);
    plan->hidden_program =
        arena_printf(arena, "%s: not in the jail; it is under %s, which is hidden (try %s--ro %s)",
                     name, folder, folder[0] == '~' ? "-p build, or " : "", folder);
    const char *other =
        strchr(name, '/') || !search || !callers_search || !same(search, callers_search)
            ? NULL
            : search_in(arena, &plan->mounts, name, search);
    if (other)
        LIST_ADD(arena, &plan->notices,
                 arena_printf(arena, "%s; running %s instead", plan->hidden_program, other));
}
