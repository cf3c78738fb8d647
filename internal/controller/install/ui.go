package install

import (
	"context"
	_ "embed" // for go:embed
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

//go:embed ui.yaml
var uiYAML string

const (
	uiName = "gitops-ops-ui"
	// ownUIArguments counts the arguments that ui.yaml gives the page.
	ownUIArguments = 2
)

// uiObjects returns the objects that serve a team's page.
func (o Options) uiObjects() (objects Objects, err error) {
	builtIn, err := decodeManifests(uiYAML)
	if err != nil {
		return nil, err
	}
	o.Replicas = 1
	for _, typed := range builtIn {
		o.fillIn(typed)
		switch typed := typed.(type) {
		case *rbacv1.ClusterRoleBinding:
			typed.Name = uiName + ":" + o.Namespace
		case *appsv1.Deployment:
			container := &typed.Spec.Template.Spec.Containers[0]
			container.Args = slices.Concat(container.Args, o.UIArguments)
		}
		manifest, err := toManifest(typed)
		if err != nil {
			return nil, err
		}
		addPartOf(manifest)
		objects = append(objects, manifest)
	}
	return objects, nil
}

// RunningUIArguments returns the arguments that the page was installed with, or nil if it is not installed.
func (i Installer) RunningUIArguments(ctx context.Context, namespace string) ([]string, error) {
	running, err := i.Client.Typed.AppsV1().Deployments(namespace).Get(ctx, uiName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the page's Deployment: %w", err)
	}
	arguments := running.Spec.Template.Spec.Containers[0].Args
	return arguments[min(len(arguments), ownUIArguments):], nil
}
