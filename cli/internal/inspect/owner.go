package inspect

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strconv"
	"syscall"

	"flume-agent/internal/components/channel/file"
	"flume-agent/internal/store/wal"
)

// CheckFolders refuses a channel whose folders are not all there. Under another home or working
// directory, to open it would make a new channel, in which the agent never looks.
func (d Described) CheckFolders() error {
	if d.NoFolders != nil {
		return nil
	}
	for _, dir := range d.dirs() {
		if _, err := os.Stat(dir); errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("%s, a folder of %s, does not exist; give the agent's own -D properties, working directory and user.home, "+
				"or start the agent once if the folder is new", dir, d.Channel)
		}
	}
	return nil
}

// SharesFolder reports whether the two channels have a folder in common.
func (d Described) SharesFolder(other Described) bool {
	return slices.ContainsFunc(d.dirs(), func(dir string) bool {
		return slices.ContainsFunc(other.dirs(), func(its string) bool { return sameFile(dir, its) })
	})
}

func (d Described) dirs() []string { return append([]string{d.Folders.Checkpoint}, d.Folders.Data...) }

// BecomeOwner makes this process the user that a stopped channel's agent runs as, so that the agent can use the files that it writes.
func BecomeOwner(folders wal.Folders) error {
	info, err := os.Stat(file.LockPath(folders))
	if errors.Is(err, os.ErrNotExist) {
		info, err = os.Stat(folders.Checkpoint)
	}
	if err != nil {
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
