package spec

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/notice"
	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
)

// Delivery says when a revision is taken, when it is given up, and who hears of that.
type Delivery struct {
	NeedsApproval, RollsBack bool

	Channels []notice.Channel
	// Forge is nil unless commits are marked.
	Forge *notice.Forge
	// Warnings name the channels and the forge that cannot be used. No sync stops for that.
	Warnings []string
}

func resolveDelivery(sync *v1alpha1.Sync, caller Caller) Delivery {
	delivery := Delivery{
		NeedsApproval: sync.Spec.Approval == v1alpha1.Manual,
		RollsBack:     cmp.Or(sync.Spec.Rollback, caller.InheritedRollback) == v1alpha1.OnFailure,
	}
	if !caller.Notifies {
		return delivery
	}
	owner := cmp.Or(caller.NotifyAncestor, sync)
	for _, notify := range owner.Spec.Notify {
		url, err := readKey(caller, owner.Namespace, notify.SecretRef.Name, "url")
		if err != nil {
			delivery.Warnings = append(delivery.Warnings, "spec.notify: "+err.Error())
			continue
		}
		secret := owner.Namespace + "/" + notify.SecretRef.Name
		delivery.Channels = append(delivery.Channels, notice.Channel{Secret: secret, URL: url, Events: notify.Events})
	}
	if sync.Spec.CommitStatus != nil {
		var err error
		if delivery.Forge, err = resolveForge(sync, caller); err != nil {
			delivery.Warnings = append(delivery.Warnings, "spec.commitStatus: "+err.Error())
		}
	}
	return delivery
}

func resolveForge(sync *v1alpha1.Sync, caller Caller) (*notice.Forge, error) {
	repository := cmp.Or(caller.Ancestor, sync).Spec.Git
	if repository == nil {
		return nil, errors.New("only a git repository has commits to mark")
	}
	asked := sync.Spec.CommitStatus
	token, err := readKey(caller, sync.Namespace, asked.SecretRef.Name, "token")
	if err != nil {
		return nil, err
	}
	return &notice.Forge{
		Provider:       asked.Provider,
		Repository:     repository.URL,
		APIURL:         asked.APIURL,
		Token:          token,
		AllowPlainHTTP: repository.Insecure,
	}, nil
}

func readKey(caller Caller, namespace, name, key string) (string, error) {
	data, err := caller.ReadSecret(namespace, name)
	if err != nil {
		return "", err
	}
	written, hasKey := data[key]
	if !hasKey {
		return "", fmt.Errorf("the Secret %s/%s has no key %s", namespace, name, key)
	}
	value := strings.TrimSpace(string(written))
	if value == "" {
		return "", fmt.Errorf("the key %s of the Secret %s/%s is empty", key, namespace, name)
	}
	return value, nil
}

// RefKind says how the source selects its revisions. lastBranch is that of an earlier revision, or "".
func (o Options) RefKind(lastBranch string) source.RefKind {
	config, isGit := o.SourceConfig.(git.Config)
	switch {
	case !isGit || config.Ref.Tag != "" || config.Ref.Semver != "" || (config.Ref.Name != "" && config.Ref.Name != lastBranch):
		return source.Tag
	case config.Ref.Commit != "":
		return source.Pinned
	}
	return source.Branch
}
