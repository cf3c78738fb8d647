package install

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

const deploymentName = "gitops-ops"

// Running returns the Deployment of an earlier installation, or nil.
func (i Installer) Running(ctx context.Context, namespace string) (*appsv1.Deployment, error) {
	deployment, err := i.Client.Typed.AppsV1().Deployments(namespace).Get(ctx, deploymentName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the running controller: %w", err)
	}
	return deployment, nil
}

// keepSettings copies the running pod's values into the built-in pod, for the fields that an installation sets.
// Fields that others have added are theirs, and server-side apply leaves them alone.
// It keeps the flags, resources, environment, volumes, ports, probes, node selector and ServiceAccount. The apply
// overwrites the installation's other fields.
func keepSettings(pod *corev1.PodSpec, running corev1.PodSpec) {
	ours := &pod.Containers[0]
	index := slices.IndexFunc(running.Containers, func(c corev1.Container) bool { return c.Name == ours.Name })
	if index < 0 {
		return
	}
	theirs := running.Containers[index]
	ours.Args = mergeArgs(ours.Args, theirs)
	ours.Resources = theirs.Resources
	ours.ReadinessProbe = theirs.ReadinessProbe
	ours.LivenessProbe = theirs.LivenessProbe
	pod.NodeSelector = running.NodeSelector
	pod.ServiceAccountName = running.ServiceAccountName
	replaceMatching(ours.Env, theirs.Env, func(a, b corev1.EnvVar) bool { return a.Name == b.Name })
	replaceMatching(ours.Ports, theirs.Ports, func(a, b corev1.ContainerPort) bool {
		return a.Name == b.Name || a.ContainerPort == b.ContainerPort
	})
	replaceMatching(ours.VolumeMounts, theirs.VolumeMounts, func(a, b corev1.VolumeMount) bool {
		return a.MountPath == b.MountPath
	})
	replaceMatching(pod.Volumes, running.Volumes, func(a, b corev1.Volume) bool { return a.Name == b.Name })
}

// replaceMatching replaces each element of ours with the first element of theirs that matches it, if there is one.
func replaceMatching[T any](ours, theirs []T, matches func(a, b T) bool) {
	for i := range ours {
		index := slices.IndexFunc(theirs, func(other T) bool { return matches(ours[i], other) })
		if index >= 0 {
			ours[i] = theirs[index]
		}
	}
}

// mergeArgs returns the running container's arguments, and the built-in ones that it lacks.
func mergeArgs(builtIn []string, running corev1.Container) []string {
	args := slices.Clone(running.Args)
	for _, arg := range builtIn {
		isGiven := func(other string) bool { return flagName(other) == flagName(arg) }
		if !slices.ContainsFunc(slices.Concat(running.Command, running.Args), isGiven) {
			args = append(args, arg)
		}
	}
	return args
}

func flagName(arg string) string {
	name, _, _ := strings.Cut(arg, "=")
	if name == "-n" {
		return "--namespace"
	}
	return name
}

// KeptFlags names the running controller's flags that stay, beyond the built-in ones. It leaves out their values,
// which may hold a token.
func (o Options) KeptFlags() (names []string) {
	if o.Running == nil {
		return nil
	}
	for _, container := range o.Running.Spec.Template.Spec.Containers {
		for _, arg := range container.Args {
			isControllerFlag := container.Name == "controller" && strings.HasPrefix(arg, "--")
			isBuiltIn := strings.Contains(controllerYAML, "- "+arg+"\n")
			isReplaced := flagName(arg) == policyFlag && o.Policy != nil
			if isControllerFlag && !isBuiltIn && !isReplaced {
				names = append(names, flagName(arg))
			}
		}
	}
	return names
}

// ResetPod replaces the running controller's pod template with the one in these objects.
// An apply could not remove the fields that others have set.
func (i Installer) ResetPod(ctx context.Context, objects Objects) error {
	deployment := objects.find("Deployment")
	patch, err := json.Marshal([]map[string]any{
		{"op": "replace", "path": "/spec/template", "value": object.Map(deployment.Object, "spec", "template")},
	})
	if err != nil {
		return err
	}
	options := metav1.PatchOptions{FieldManager: FieldManager}
	_, err = i.resource(deployment).Patch(ctx, deploymentName, types.JSONPatchType, patch, options)
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("resetting the running controller: %w", err)
	}
	return nil
}

// RemovePolicy takes an installed policy out of the running controller's pod, even if others also manage those fields.
func (i Installer) RemovePolicy(ctx context.Context, namespace string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		running, err := i.Running(ctx, namespace)
		if err != nil || running == nil {
			return err
		}
		unmountPolicy(&running.Spec.Template.Spec)
		deployments := i.Client.Typed.AppsV1().Deployments(namespace)
		_, err = deployments.Update(ctx, running, metav1.UpdateOptions{FieldManager: FieldManager})
		return err
	})
}

// removeOldPolicies deletes the policy ConfigMaps that neither the Deployment nor a rollback of it could need.
func (i Installer) removeOldPolicies(ctx context.Context, namespace string) error {
	configMaps := i.Client.Typed.CoreV1().ConfigMaps(namespace)
	policies, err := configMaps.List(ctx, metav1.ListOptions{LabelSelector: policyLabel + ",!" + object.OwnerNameLabel})
	if err != nil || len(policies.Items) == 0 {
		return err
	}
	running, err := i.Running(ctx, namespace)
	if err != nil || running == nil {
		return err
	}
	replicaSets, err := i.Client.Typed.AppsV1().ReplicaSets(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	volumes := running.Spec.Template.Spec.Volumes
	for _, replicaSet := range replicaSets.Items {
		volumes = append(volumes, replicaSet.Spec.Template.Spec.Volumes...)
	}
	for _, old := range policies.Items {
		mountsOld := func(v corev1.Volume) bool { return v.ConfigMap != nil && v.ConfigMap.Name == old.Name }
		if slices.ContainsFunc(volumes, mountsOld) {
			continue
		}
		err := configMaps.Delete(ctx, old.Name, metav1.DeleteOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		i.Progress("deleted ConfigMap/" + namespace + "/" + old.Name)
	}
	return nil
}
