package object

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// role is the assumed role, which the setting by asks for.
func (p providers) role(by setting) aws.CredentialsProvider {
	arn := p.require(p.own("assumed.role.arn"), by)
	endpoint, library := p.endpoint(p.own("assumed.role.sts.endpoint"), true), p.library
	if endpoint != nil && endpoint.Host == "sts.amazonaws.com" {
		library.Region = "us-east-1"
	}
	library.Region = cmp.Or(p.region(p.own("assumed.role.sts.endpoint.region")), regionOf(endpoint), library.Region)
	library.Credentials = p.listed(p.own("assumed.role.credentials.provider"), false)
	client := sts.NewFromConfig(library, func(o *sts.Options) {
		if endpoint != nil {
			o.BaseEndpoint, o.EndpointOptions = new(endpoint.String()), sts.EndpointResolverOptions{}
		}
	})
	return stscreds.NewAssumeRoleProvider(client, arn, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName = cmp.Or(p.own("assumed.role.session.name").value, "flume-agent")
		o.Duration = p.sessionDuration(p.own("assumed.role.session.duration"))
		if id := p.secret(p.own("assumed.role.external.id")); id.isSet() {
			o.ExternalID = &id.value
		}
		if policy := p.own("assumed.role.policy"); policy.isSet() {
			o.Policy = &policy.value
			if !json.Valid([]byte(policy.value)) {
				p.problemf("%s is not JSON", policy.name)
			}
		}
	})
}

// sessionDuration reads a time as Hadoop does: seconds, unless it has a unit.
func (p providers) sessionDuration(s setting) time.Duration {
	const shortest, longest = 15 * time.Minute, 12 * time.Hour
	text := strings.ToLower(cmp.Or(s.value, "30m"))
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < shortest || duration > longest {
		p.problemf("%s is %q, which is not a time from 15m to 12h", s.name, s.value)
	}
	return duration
}
