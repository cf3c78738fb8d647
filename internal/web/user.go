package web

import (
	"context"
	"fmt"
	"sync"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/gitops-ops/gitops-ops/internal/kube"
)

// user is whoever has made a request. The zero value is the owner of the kubeconfig: the page acts with their own
// credentials, so the API server checks each request itself.
type user struct {
	// Name is "" for the owner of the kubeconfig.
	Name   string
	groups []string
	client *kube.Client
	// answers holds recent reviews, by their right.
	answers *cache.LRUExpireCache
	// sessionEnded is closed at the end of the session. It is nil for the owner of the kubeconfig.
	sessionEnded chan struct{}
	endSession   func()
}

// right is a verb on some resources.
type right = authorizationv1.ResourceAttributes

// answerLifetime is how long a right that was taken away may still show something. No action rests on a kept answer.
const answerLifetime = 10 * time.Second

func newUser(client *kube.Client, name string, groups []string, until time.Time) *user {
	const maxAnswers = 4096
	u := &user{Name: name, groups: groups, client: client, answers: cache.NewLRUExpireCache(maxAnswers)}
	u.sessionEnded = make(chan struct{})
	u.endSession = sync.OnceFunc(func() { close(u.sessionEnded) })
	time.AfterFunc(time.Until(until), u.endSession)
	return u
}

// mayNow asks the API server whether the user has a right.
func (u *user) mayNow(ctx context.Context, wanted right) (bool, error) {
	if u.Name == "" {
		return true, nil
	}
	review := &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: u.Name, Groups: u.groups, ResourceAttributes: &wanted},
	}
	answer, err := u.client.Typed.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	if err != nil {
		return false, fmt.Errorf("asking the API server what you may see: %w", err)
	}
	return answer.Status.Allowed, nil
}

// may is mayNow with recent answers. It asks about the cluster and the namespace first, since those serve many objects.
func (u *user) may(ctx context.Context, wanted right) (bool, error) {
	if u.Name == "" {
		return true, nil
	}
	inNamespace := wanted
	inNamespace.Name = ""
	everywhere := inNamespace
	everywhere.Namespace = ""
	for _, each := range []right{everywhere, inNamespace, wanted} {
		allowed, isKnown := u.answers.Get(each)
		if !isKnown {
			answer, err := u.mayNow(ctx, each)
			if err != nil {
				return false, err
			}
			allowed = answer
			u.answers.Add(each, answer, answerLifetime)
		}
		if allowed == true {
			return true, nil
		}
	}
	return false, nil
}
