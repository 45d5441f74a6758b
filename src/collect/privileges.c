#include "collect/privileges.h"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

int privileges_find_identity(Identity *ret, Error *error) {
    if (geteuid() != 0) {
        *ret = (Identity){geteuid(), getegid()};
        return 0;
    }

    const struct passwd *user = getpwnam("perfcmp");
    if (user && user->pw_uid == 0)
        return error_set(error, EINVAL, "the user 'perfcmp' is root; give it a number of its own");
    *ret = user ? (Identity){user->pw_uid, user->pw_gid} : (Identity){NOBODY, NOBODY};
    return 0;
}

int privileges_drop(const Identity *identity, Error *error) {
    /* This needs CAP_SETPCAP. Without it the set stays, but no_new_privs keeps it out of reach. */
    for (unsigned long capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0;)
        capability++;

    if (geteuid() == 0 && (setgroups(0, NULL) < 0 || setresgid(identity->gid, identity->gid, identity->gid) < 0 ||
                           setresuid(identity->uid, identity->uid, identity->uid) < 0))
        return error_system(error, errno, "cannot become user %u", (unsigned)identity->uid);

    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
    if (syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_system(error, errno, "cannot give up capabilities");
    return 0;
}
