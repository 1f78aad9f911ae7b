#include "lib/jail/disk_layers.h"

#include "lib/base/path.h"
#include "lib/base/walk.h"
#include "lib/jail/folders.h"

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/xattr.h>

bool folder_has_user_xattrs(int folder)
{
    return fgetxattr(folder, "user.spacerun", NULL, 0) >= 0 || errno == ENODATA;
}

bool tmpfs_has_user_xattrs(void)
{
    /* A memfd is a tmpfs file that needs no mount. */
    AUTO_CLOSE const int fd = memfd_create("probe", MFD_CLOEXEC);
    return fd >= 0 && folder_has_user_xattrs(fd);
}

static int lock_folder(int parent, const char *name)
{
    AUTO_CLOSE int fd = open_folder(parent, name);
    return fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0 ? -1 : fd_take(&fd);
}

static void clear_abandoned(struct arena *arena, int base)
{
    struct strings names;
    if (list_folder(arena, base, &names) < 0)
        return;
    for (size_t i = 0; i < names.count; i++) {
        AUTO_CLOSE const int lock = lock_folder(base, names.items[i]);
        if (lock >= 0)
            remove_tree(base, names.items[i]);
    }
}

static int create_under(struct arena *arena, const char *base_path, struct disk_layers *layers)
{
    struct error unused;
    struct stat status;
    if (!base_path || make_folders(base_path, 0700) < 0)
        return -1;
    /* The last name is not followed: anyone can plant a symlink in /var/tmp. */
    const char *above = resolve_any(arena, path_parent(arena, base_path), &unused);
    base_path = above ? path_join(arena, above, path_name(base_path)) : base_path;
    AUTO_CLOSE const int base = open_folder(AT_FDCWD, base_path);
    if (base < 0 || fstat(base, &status) < 0 || status.st_uid != getuid() ||
        (status.st_mode & 077) || !folder_has_user_xattrs(base))
        return -1;
    clear_abandoned(arena, base);

    /* Until it is locked, a new folder looks abandoned to other runs. */
    for (int attempt = 0; attempt < 100; attempt++) {
        char *path = arena_printf(arena, "%s/XXXXXX", base_path);
        if (!mkdtemp(path))
            return -1;
        AUTO_CLOSE int lock = lock_folder(base, path_name(path));
        if (lock >= 0 && fstatat(base, path_name(path), &status, 0) == 0) {
            *layers = (struct disk_layers){.path = path, .lock = fd_take(&lock)};
            return 0;
        }
    }
    return -1;
}

int disk_layers_create(struct arena *arena, struct disk_layers *layers, struct error *error)
{
    const char *shared = arena_printf(arena, "/var/tmp/spacerun-%u", getuid());
    const char *state = xdg_folder(arena, "XDG_STATE_HOME", ".local/state");
    if (create_under(arena, shared, layers) == 0 ||
        create_under(arena, state ? path_join(arena, state, ".scratch") : NULL, layers) == 0)
        return 0;
    return fail(error,
                "this kernel's tmpfs can't hold an overlay, and neither can %s; set XDG_STATE_HOME "
                "to a folder on a local disk, or use --workspace read",
                shared);
}

void disk_layers_remove(struct disk_layers *layers)
{
    if (!layers->path)
        return;
    remove_tree(AT_FDCWD, layers->path);
    close(layers->lock);
    layers->path = NULL;
}
