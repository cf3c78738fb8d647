package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/utils/ptr"

	"github.com/gitops-ops/gitops-ops/internal/control"
	"github.com/gitops-ops/gitops-ops/internal/controller/install"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
)

// readInstallPolicy reads the folder of --policy.
func (a *app) readInstallPolicy(ctx context.Context, f *installFlags, flags *pflag.FlagSet) error {
	switch {
	case f.noPolicy && flags.Changed("policy"):
		return errors.New("give either --policy or --no-policy")
	case f.noPolicy:
		f.options.Policy = install.Policy{}
	case flags.Changed("policy") && f.platformDir == "":
		return errors.New("--policy names no folder; to remove the policy, pass --no-policy")
	}
	folder, err := openPlatform(ctx, f.platformDir)
	if err != nil || folder == nil {
		return err
	}
	files, unused, err := install.ReadPolicy(folder)
	if err != nil {
		return fmt.Errorf("--policy %s: %w", f.platformDir, err)
	}
	for _, name := range unused {
		a.warn("--policy: " + name + " is not loaded, since it is below the folder and nothing imports it")
	}
	f.options.Policy = files
	return nil
}

// upgrade returns the objects to apply, given an earlier installation.
// It also removes from that installation what --reset or --no-policy asks to remove.
func (f *installFlags) upgrade(
	ctx context.Context, installer install.Installer, fresh install.Objects, flags *pflag.FlagSet,
) (install.Objects, error) {
	if f.crdsOnly {
		return fresh, nil
	}
	if !f.ui {
		// A page that runs already gets the new image too, since it reads the controller's records.
		running, err := installer.RunningUIArguments(ctx, f.options.Namespace)
		if err != nil {
			return nil, err
		}
		f.options.UIArguments = running
	}
	if f.reset {
		objects, err := install.Controller(f.options)
		return objects, errors.Join(err, installer.ResetPod(ctx, fresh))
	}
	if err := f.keepRunningSettings(ctx, installer, flags); err != nil {
		return nil, err
	}
	objects, err := install.Controller(f.options)
	if err == nil && f.noPolicy {
		err = installer.RemovePolicy(ctx, f.options.Namespace)
	}
	return objects, err
}

// keepRunningSettings takes from an earlier installation each setting that no flag gives.
func (f *installFlags) keepRunningSettings(ctx context.Context, installer install.Installer, flags *pflag.FlagSet) error {
	running, err := installer.Running(ctx, f.options.Namespace)
	if err != nil {
		return err
	}
	f.options.Running = running
	if kept := f.options.KeptFlags(); len(kept) > 0 {
		installer.Progress("keeping the controller's " + strings.Join(kept, ", "))
	}
	if running != nil && !flags.Changed("replicas") {
		f.options.Replicas = ptr.Deref(running.Spec.Replicas, 1)
	}
	if f.options.Replicas == 0 {
		installer.Warn("the controller is scaled to 0, and stays so; --replicas 1 starts it")
	}
	if f.options.Sync == nil {
		return nil
	}
	return f.keepSyncSettings(ctx, installer, flags)
}

// keepSyncSettings takes from the existing first Sync each setting that no flag gives.
func (f *installFlags) keepSyncSettings(ctx context.Context, installer install.Installer, flags *pflag.FlagSet) error {
	owner := object.Owner{Namespace: f.options.Namespace, Name: f.sync.Name}
	handle := control.Handle{Client: installer.Client, Sync: owner}
	sync, err := handle.Object(ctx)
	if err != nil || sync == nil {
		return err
	}
	git := sync.Spec.Git
	// Another repository must not be given this one's credentials.
	if git == nil || !repourl.SameRepository(git.URL, f.sync.URL) {
		return nil
	}
	if !flags.Changed("path") {
		f.sync.Path = sync.Spec.Path
	}
	if !flags.Changed("branch") && git.Ref != nil {
		f.sync.Branch = git.Ref.Branch
	}
	if !flags.Changed("secret-ref") && git.SecretRef != nil {
		f.sync.SecretRef = git.SecretRef.Name
	}
	if !flags.Changed("allow-insecure-http") && git.URL == f.sync.URL {
		f.sync.Insecure = f.sync.Insecure || git.Insecure
	}
	return nil
}
