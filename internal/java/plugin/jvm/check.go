package jvm

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// checkTimeout covers the wait for a JVM too.
const checkTimeout = 2 * time.Minute

type checkedClass struct {
	kind Kind
	name string
}

// Check returns nil if a class loads and can be a plugin of that kind. It does not initialise the class.
func (h *Host) Check(kind Kind, class string) error {
	h.mu.Lock()
	h.planned = h.planned || kind.isPerFile()
	known, inUse := h.checked[checkedClass{kind, class}], h.users > 0 || h.perFile
	h.mu.Unlock()
	if known {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), checkTimeout)
	defer cancel()
	p, err := h.acquire(ctx, Source)
	if err != nil {
		return err
	}
	defer h.release()
	if err := p.link.call(check, 0, NewMessage().Int(int(kind)).Text(class)).await(ctx); err != nil {
		return explainCheck(err, class, p.command, inUse)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.checked[checkedClass{kind, class}] = true
	return nil
}

func explainCheck(err error, class string, c command, inUse bool) error {
	thrown, ok := errors.AsType[*Exception](err)
	if !ok {
		return err
	}
	mend := "add its jar with --classpath, or put it in plugins.d/NAME/lib and name that plugins.d with --plugins-path"
	if inUse {
		mend += "; a JVM that is running does not see new jars, so then restart the agent"
	}
	switch missing := strings.TrimPrefix(thrown.Message, thrown.Class+": "); {
	case thrown.Class == "java.lang.ClassNotFoundException" && missing == class:
		return fmt.Errorf("there is no class %s in %s; %s", class, c.places(), mend)
	case thrown.Class == "java.lang.ClassNotFoundException", thrown.Class == "java.lang.NoClassDefFoundError":
		missing, _, _ = strings.Cut(missing, ";")
		return fmt.Errorf("%s needs the class %s, which is not in %s; %s", class, strings.ReplaceAll(missing, "/", "."), c.places(), mend)
	default:
		return err
	}
}
