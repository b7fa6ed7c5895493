// Package hdfs is the sink that writes events into time- and header-named
// files on HDFS, an object store or a local disk. docs/hdfs.md describes its guarantees.
package hdfs

import (
	"net/url"
	"path/filepath"
	"strings"

	"flume-agent/flume"
	"flume-agent/internal/net/kerberos"
	"flume-agent/internal/store/dfs"
	"flume-agent/internal/store/object"
	"flume-agent/internal/store/rolling"
)

// Spec is the hdfs sink.
var Spec = flume.Define(flume.Info{
	Name:    "hdfs",
	Aliases: []string{"org.apache.flume.sink.hdfs.HDFSEventSink"},
	Help: "Writes events into files on HDFS, S3, Azure, Google Cloud Storage or a local disk, in folders named by their time and headers. " +
		"After a crash it finishes the files that it left open, and behind a file channel it repeats nothing. " +
		"An event that can have no path is rejected, and goes to `deadLetterChannel`.",
}, build)

func build(o options, env *flume.Env) (flume.Sink, error) {
	mounts := dfs.NewMounts(dfs.Settings{
		System: env.System, Log: env.Log, User: o.ProxyUser, Kerberos: account(o.settings, env),
		Timeout: max(o.CallTimeout, 0), SyncLocal: env.Durable,
	})
	env.OpenURL = mounts.Open
	format := newFormat(o, env)
	at, err := newDestination(mounts, o.settings, format.conversion, env.Durable)
	if !isFileURI(o.Path) {
		for _, skipped := range mounts.SkippedFiles() {
			env.Config.Warnf("hdfs.path", "some of Hadoop's settings are missing: %v", skipped)
		}
	}
	if err != nil {
		return nil, flume.Invalidf("hdfs.path", "%v", err)
	}
	layout, err := newLayout(at, o.settings, format.extension, env.Config)
	if err != nil {
		return nil, err
	}
	journalDir := env.StatePath("hdfs.journalDir", filepath.Join(o.JournalDir, url.PathEscape(env.Agent), url.PathEscape(env.Name)))
	if at.staged {
		env.Config.Notef("hdfs.stagingLimit", "up to %d bytes are staged in %s", o.StagingLimit, rolling.FirstStaging(journalDir))
		if o.RollSize > o.StagingLimit {
			env.Config.Warnf("hdfs.rollSize", "is above hdfs.stagingLimit, at which files are closed sooner")
		}
	}
	advise(o.settings, layout, env.Config)
	env.Guarantee.ExactlyOnce = true
	return &sink{batchSize: o.BatchSize, mounts: mounts, env: env, config: rolling.Config{
		FileSystem: at.system,
		Names:      rolling.Names{BucketOf: layout.bucketOf, Series: layout.series},
		Format:     format.Format,
		Limits: rolling.Limits{
			Age: o.RollInterval, Idle: o.IdleTimeout, Events: o.RollCount, BodyBytes: o.RollSize,
			OpenFiles: o.MaxOpenFiles, Threads: o.Threads,
		},
		Journal: &rolling.Journal{
			Dir: journalDir, Sync: at.sync, FileSystem: mounts.FileSystem,
			Login: "hdfs " + o.Principal + " " + o.ProxyUser, Tries: o.CloseTries, RetryInterval: o.RetryInterval,
			Uploads: rolling.Uploads{Stage: at.staged, Limit: o.StagingLimit, Redirect: o.RedirectStaged, Store: storesOf(mounts), To: rolling.Destination{
				Root: at.Root, Folder: layout.folder, Conversion: format.conversion, InUsePrefix: o.InUsePrefix, InUseSuffix: o.inUseSuffix(),
				User: o.ProxyUser, Principal: o.Principal, Keytab: o.Keytab, Settings: mounts.Fingerprint(at.Root),
			}},
		},
	}}, nil
}

func isFileURI(path string) bool { return strings.HasPrefix(strings.ToLower(path), "file:") }

// newAccount returns nil for a sink without Kerberos.
func newAccount(principal, keytab string, system flume.System) *kerberos.Account {
	if principal == "" && keytab == "" {
		return nil
	}
	return &kerberos.Account{Principal: principal, Keytab: keytab, System: system}
}

// account returns the Kerberos login, if there is one, having checked that its files can be read.
func account(o settings, env *flume.Env) *kerberos.Account {
	a := newAccount(o.Principal, o.Keytab, env.System)
	switch {
	case a == nil:
	case o.Principal == "":
		env.Config.Errorf("hdfs.kerberosKeytab", "needs hdfs.kerberosPrincipal")
	case o.Keytab == "":
		env.Config.Errorf("hdfs.kerberosPrincipal", "needs hdfs.kerberosKeytab")
	case o.ProxyUser != "":
		env.Config.Errorf("hdfs.proxyUser", "is not supported with Kerberos; give the sink that user's own principal and keytab")
	default:
		skipped, err := a.Check()
		for _, why := range skipped {
			env.Config.Warnf("hdfs.kerberosPrincipal", "some of krb5.conf is skipped: %v", why)
		}
		if err != nil {
			env.Config.Errorf("hdfs.kerberosKeytab", "%v", err)
		}
	}
	return a
}

// advise points out settings that work, but hardly as their owner hopes.
func advise(s settings, layout *layout, keys flume.Config) {
	tiny := "so the sink makes a flood of tiny files; set it to 0, or to what fills an HDFS block"
	if object.Handles(layout.root) {
		tiny = "so the sink makes a flood of tiny objects, each a request that you pay for; set it to 0, or to what makes objects of many megabytes"
	}
	if !keys.Has("hdfs.rollCount") {
		keys.Warnf("hdfs.rollCount", "is 10 events unless set, %s", tiny)
	}
	if !keys.Has("hdfs.rollSize") {
		keys.Warnf("hdfs.rollSize", "is 1024 bytes unless set, %s", tiny)
	}
	if s.RollInterval <= 0 && s.IdleTimeout <= 0 && layout.template.Timed() {
		keys.Notef("hdfs.idleTimeout", "is 0, as is hdfs.rollInterval, so each bucket's last file stays open until the agent stops")
	}
	if s.EmptyInUseSuffix && keys.Has("hdfs.inUseSuffix") {
		keys.Warnf("hdfs.inUseSuffix", "is ignored, because hdfs.emptyInUseSuffix is true")
	}
	if layout.root == dfs.LocalRoot && !isFileURI(s.Path) {
		keys.Warnf("hdfs.path", "is on the local disk, since no fs.defaultFS names a cluster; "+
			"set HADOOP_CONF_DIR or write hdfs://namenode/..., or write file:///... if the local disk is meant")
	}
}
