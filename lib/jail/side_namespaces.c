#include "lib/jail/side_namespaces.h"

#include "lib/base/fd.h"

#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

static const char *make(struct side_namespaces *side)
{
    static const struct ifreq loopback = {.ifr_name = "lo",
                                          .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    if (unshare(CLONE_NEWIPC | (side->with_network ? CLONE_NEWNET : 0)) < 0 ||
        (side->ipc = openat(side->proc, "self/ns/ipc", O_RDONLY | O_CLOEXEC)) < 0)
        return "create the network and IPC namespaces";
    if (!side->with_network)
        return NULL;
    side->network = openat(side->proc, "self/ns/net", O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE const int fd =
        side->network < 0 ? -1 : socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return fd < 0 || ioctl(fd, SIOCSIFFLAGS, &loopback) < 0 ? "bring up the jail's loopback" : NULL;
}

/* It shares pid 1's memory, errno included, so it makes system calls and nothing else. */
static int be_maker(void *context)
{
    struct side_namespaces *side = context;
    eventfd_t count;
    const char *failed_step = make(side);
    if (!failed_step && side->errand &&
        (eventfd_read(side->go_ahead, &count) < 0 || side->errand(side->context) < 0))
        failed_step = "make the host's part of /proc read-only";
    side->failed_step = failed_step;
    side->failure = errno;
    return 0;
}

int side_namespaces_start(struct side_namespaces *side, bool with_network,
                          int (*errand)(const void *context), const void *context,
                          struct error *error)
{
    side->with_network = with_network;
    side->errand = errand;
    side->context = context;
    side->go_ahead = errand ? eventfd(0, EFD_CLOEXEC) : -1;
    if (errand && side->go_ahead < 0)
        return fail_errno(error, "can't make an eventfd");
    side->network = side->ipc = -1;
    side->failed_step = "finish creating the network and IPC namespaces";
    side->failure = ECANCELED;
    side->proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (side->proc < 0)
        return fail_errno(error, "can't open /proc");
    side->maker =
        clone(be_maker, side->stack + sizeof side->stack, CLONE_VM | CLONE_FILES | SIGCHLD, side);
    return side->maker < 0 ? fail_errno(error, "can't start a process in the jail") : 0;
}

int side_namespaces_go_ahead(const struct side_namespaces *side)
{
    return side->errand ? eventfd_write(side->go_ahead, 1) : 0;
}

int side_namespaces_join(struct side_namespaces *side, struct error *error)
{
    if (waitpid(side->maker, NULL, 0) < 0)
        return fail_errno(error, "can't wait for the network and IPC namespaces");
    fd_replace(&side->proc, -1);
    fd_replace(&side->go_ahead, -1);
    AUTO_CLOSE const int network = side->network;
    AUTO_CLOSE const int ipc = side->ipc;
    errno = side->failure;
    if (side->failed_step)
        return fail_errno(error, "can't %s", side->failed_step);
    if (setns(ipc, CLONE_NEWIPC) < 0 || (side->with_network && setns(network, CLONE_NEWNET) < 0))
        return fail_errno(error, "can't join the network and IPC namespaces");
    return 0;
}
