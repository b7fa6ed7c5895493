package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"flume-agent/flume"
	"flume-agent/internal/config"
	"flume-agent/internal/config/provider"
	"flume-agent/internal/net/httpclient"
	"flume-agent/internal/net/tlsconf"
)

// confFlags say which agent to load, and from where.
type confFlags struct {
	name                         string
	files, uris                  []string
	zooKeeper, zooKeeperBase     string
	access                       provider.Access
	javaProvider, javaAuthorizer string
}

func (c *confFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&c.name, "name", "n", "", "the agent's `name`; not needed if the configuration has only one")
	flags.StringArrayVarP(&c.files, "conf-file", "f", nil, "a properties `file`; repeat to override one with the next")
	flags.StringArrayVarP(&c.uris, "conf-uri", "u", nil, "an http, https or file `URI`, in place of -f; may be repeated")
	flags.StringVar(&c.access.User, "conf-user", "", "the `user` for --conf-uri")
	flags.StringVar(&c.access.Password, "conf-password", "", "the `password` for --conf-uri")
	flags.StringVarP(&c.zooKeeper, "zkConnString", "z", "", "ZooKeeper's `host:port,…`, in place of -f and -u")
	flags.StringVarP(&c.zooKeeperBase, "zkBasePath", "p", "/flume", "the `path` below which ZooKeeper has a node for each agent")
	flags.StringVar(&c.javaProvider, "conf-provider", "", "")
	flags.StringVarP(&c.javaAuthorizer, "auth-provider", "a", "", "")
	flags.Lookup("conf-provider").Hidden, flags.Lookup("auth-provider").Hidden = true, true
}

// fetch reads the configuration once.
func (c *confFlags) fetch(ctx context.Context, system flume.System) ([]config.Document, error) {
	layers, err := c.layers(system)
	if err != nil {
		return nil, err
	}
	return layers.Fetch(ctx)
}

// layers returns the providers, with Flume's precedence.
func (c *confFlags) layers(system flume.System) (provider.Layers, error) {
	var layers provider.Layers
	switch {
	case c.javaProvider != "" || c.javaAuthorizer != "":
		return nil, errors.New("--conf-provider and --auth-provider name Java classes, which cannot be loaded; use -f, -u or -z")
	case c.zooKeeper != "" && c.name == "":
		return nil, errors.New("-z needs -n, since the node is named after the agent")
	case c.zooKeeper != "":
		layer, err := provider.ZooKeeper(c.zooKeeper, c.zooKeeperBase, c.name)
		if err != nil {
			return nil, err
		}
		layers = append(layers, layer)
	case c.uris != nil:
		c.access.Truststore, c.access.Proxies = tlsconf.GlobalTruststore(system), httpclient.Proxies(system)
		for _, uri := range c.uris {
			layer, err := provider.FromURI(uri, c.access)
			if err != nil {
				return nil, err
			}
			layers = append(layers, layer)
		}
	case c.files != nil:
		layers = provider.FromFiles(c.files)
	default:
		return nil, errors.New("no configuration is given; name a properties file with -f")
	}
	return layers, nil
}
