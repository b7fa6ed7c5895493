package container

import (
	"path/filepath"
	"strings"
)

// Name says whose log a file is.
type Name struct{ Namespace, Pod, Container string }

// NameOf reads a path in either of kubelet's layouts, wherever those are mounted. No name in Kubernetes has an underscore.
func NameOf(path string) (_ Name, ok bool) {
	if name, ok := linkName(filepath.Base(path)); ok {
		return name, true
	}
	return podFolderName(path)
}

// linkName reads POD_NAMESPACE_CONTAINER-ID.log, as in /var/log/containers.
func linkName(base string) (_ Name, ok bool) {
	const longestName, idBytes = 255, 64
	end := strings.LastIndex(base, ".log")
	parts := strings.Split(base[:max(end, 0)], "_")
	if len(parts) != 3 {
		return Name{}, false
	}
	dash := strings.LastIndexByte(parts[2], '-')
	name := Name{Pod: parts[0], Namespace: parts[1], Container: parts[2][:max(dash, 0)]}
	// kubelet cuts a name that is too long, which may leave no telling where the container's ends.
	cut := len(base) >= longestName && len(parts[2])-dash-1 < idBytes
	return name, name.isWhole() && !cut
}

// podFolderName reads NAMESPACE_POD_UID/CONTAINER/N.log, as in /var/log/pods, with whatever rotation adds.
func podFolderName(path string) (_ Name, ok bool) {
	folder, base := filepath.Split(path)
	restarts, _, isLog := strings.Cut(base, ".log")
	parts := strings.Split(filepath.Base(filepath.Dir(filepath.Clean(folder))), "_")
	if !isLog || restarts == "" || strings.Trim(restarts, "0123456789") != "" || len(parts) != 3 {
		return Name{}, false
	}
	name := Name{Namespace: parts[0], Pod: parts[1], Container: filepath.Base(folder)}
	return name, name.isWhole()
}

// RootOf returns the folder that holds the logs of all containers, if path is in kubelet's folder for a pod or in Docker's for a container.
func RootOf(path string) (root string, ok bool) {
	folder := filepath.Dir(path)
	if _, ok := podFolderName(path); ok {
		return filepath.Dir(filepath.Dir(folder)), true
	}
	return filepath.Dir(folder), strings.HasPrefix(filepath.Base(path), filepath.Base(folder)+"-json.log")
}

func (n Name) isWhole() bool { return n.Namespace != "" && n.Pod != "" && n.Container != "" }
