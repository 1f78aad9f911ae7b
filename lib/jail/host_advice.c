#include "lib/jail/host_advice.h"

#include "lib/base/buffer.h"
#include "lib/base/units.h"

#include <fcntl.h>

/* -1 if the kernel has no such setting. */
static int64_t read_sysctl(const char *path)
{
    AUTO_BUFFER struct buffer text = {0};
    if (buffer_read_file(&text, AT_FDCWD, path, KIB) < 0)
        return -1;
    return strtoll(buffer_text(&text), NULL, 10);
}

const char *apparmor_advice(void)
{
    if (read_sysctl("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") != 1)
        return NULL;
    return "AppArmor restricts user namespaces here: as root, run \"apparmor/setup add\" from "
           "PREFIX/share/spacerun, or from dist in the source";
}

static const char *exhausted_advice(struct arena *arena)
{
    static const char *const kinds[] = {"user", "mnt", "pid", "net", "ipc", "uts", "cgroup"};
    const char *lowest = kinds[0];
    int64_t lowest_value = INT64_MAX;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const int64_t value =
            read_sysctl(arena_printf(arena, "/proc/sys/user/max_%s_namespaces", kinds[i]));
        if (value >= 0 && value < lowest_value) {
            lowest = kinds[i];
            lowest_value = value;
        }
    }
    return arena_printf(arena, "raise the sysctl user.max_%s_namespaces, which is %lld here",
                        lowest, (long long)lowest_value);
}

const char *namespace_advice(struct arena *arena, int number)
{
    if (number == ENOSPC)
        return exhausted_advice(arena);
    if (number == EAGAIN || number == ENOMEM)
        return "the host is short of memory or processes (ulimit -u, the sysctl kernel.pid_max)";
    if (number == EINVAL)
        return "use a kernel built with CONFIG_USER_NS";
    if (read_sysctl("/proc/sys/kernel/unprivileged_userns_clone") == 0)
        return "set the sysctl kernel.unprivileged_userns_clone to 1";
    const char *apparmor = apparmor_advice();
    return apparmor ? apparmor
                    : "a container, chroot or jail around spacerun forbids it: in Docker, add "
                      "--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
                      "--security-opt systempaths=unconfined";
}
