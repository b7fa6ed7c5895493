package inspect

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"

	"flume-agent/internal/components/channel/file"
	"flume-agent/internal/store/wal"
)

// BecomeOwner makes this process the user that a stopped channel's agent runs as, so that the agent can use the files that it writes.
func BecomeOwner(folders wal.Folders) error {
	info, err := os.Stat(file.LockPath(folders))
	if errors.Is(err, os.ErrNotExist) {
		info, err = os.Stat(folders.Checkpoint)
	}
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s does not exist; give the agent's own -D properties, working directory and user.home", folders.Checkpoint)
	} else if err != nil {
		return err
	}
	stat, _ := info.Sys().(*syscall.Stat_t)
	uid, gid := int(stat.Uid), int(stat.Gid)
	switch os.Geteuid() {
	case uid:
		return nil
	case 0:
		return errors.Join(syscall.Setgroups(groupsOf(uid)), syscall.Setgid(gid), syscall.Setuid(uid))
	default:
		return fmt.Errorf("%s belongs to the user with id %d; run this as that user, or as root", folders.Checkpoint, uid)
	}
}

// groupsOf returns none for a user that has no account, as in a container.
func groupsOf(uid int) (groups []int) {
	account, err := user.LookupId(strconv.Itoa(uid))
	if err != nil {
		return nil
	}
	ids, _ := account.GroupIds()
	for _, id := range ids {
		if gid, err := strconv.Atoi(id); err == nil {
			groups = append(groups, gid)
		}
	}
	return groups
}
