// What `expand` knows of Argo CD, beyond the fields that it carries out.
package kinds

// Where Argo CD is installed, unless a project says otherwise.
namespace: "argocd"

// The project that Argo CD makes by itself, with no limits.
defaultProject: "default"

// The destination that is Argo CD's own cluster.
ownCluster: {server: "https://kubernetes.default.svc", name: "in-cluster"}

// The annotation that stops Argo CD from acting on an Application.
pauseAnnotation: "argocd.argoproj.io/skip-reconcile"

// An object names the Application that applies it by the annotation, or under older settings by the label.
trackingAnnotation: "argocd.argoproj.io/tracking-id"
trackingLabel:      "app.kubernetes.io/instance"

// With this finalizer, deleting an Application deletes its objects. A slash and a word may follow it.
cascadeFinalizer: "resources-finalizer.argocd.argoproj.io"

// All of Argo CD's finalizers have this in their names.
finalizerDomain: "finalizer.argocd.argoproj.io"

// The sync options of an Application that change nothing that a sync does.
needlessOptions: [
	"ApplyOutOfSyncOnly",
	"ClientSideApplyMigration",
	"FailOnSharedResource", // a sync never takes another's object
	"PruneLast",            // prunes always come last
	"PrunePropagationPolicy",
	"ServerSideApply",
	"SkipDryRunOnMissingResource",
	"Validate",
]
