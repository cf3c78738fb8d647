package kinds

// Where other kinds than the workloads of kinds.cue keep a pod template, with its metadata and spec. A rule's `pod` is
// each of these that an object has.
podTemplates: [string]: [...string]
podTemplates: {
	PodTemplate: ["template"]

	"Rollout.argoproj.io": ["spec.template"]
	"Experiment.argoproj.io": ["spec.templates[*].template"]
	"DeploymentConfig.apps.openshift.io": ["spec.template"]

	"Service.serving.knative.dev": ["spec.template"]
	"Configuration.serving.knative.dev": ["spec.template"]

	"ScaledJob.keda.sh": ["spec.jobTargetRef.template"]

	for kind in ["CloneSet", "StatefulSet", "DaemonSet", "BroadcastJob"] {
		"\(kind).apps.kruise.io": ["spec.template"]
	}
	"AdvancedCronJob.apps.kruise.io": [
		"spec.template.jobTemplate.spec.template",
		"spec.template.broadcastJobTemplate.spec.template",
	]

	"JobSet.jobset.x-k8s.io": ["spec.replicatedJobs[*].template.spec.template"]
	"LeaderWorkerSet.leaderworkerset.x-k8s.io": [
		"spec.leaderWorkerTemplate.leaderTemplate",
		"spec.leaderWorkerTemplate.workerTemplate",
	]
	"Job.batch.volcano.sh": ["spec.tasks[*].template"]

	let ray = {RayCluster: "spec", RayJob: "spec.rayClusterSpec", RayService: "spec.rayClusterConfig"}
	for kind, cluster in ray {
		"\(kind).ray.io": ["\(cluster).headGroupSpec.template", "\(cluster).workerGroupSpecs[*].template"]
	}

	"Notebook.kubeflow.org": ["spec.template"]
	"PyTorchJob.kubeflow.org": [for role in ["Master", "Worker"] {"spec.pytorchReplicaSpecs.\(role).template"}]
	"MPIJob.kubeflow.org": [for role in ["Launcher", "Worker"] {"spec.mpiReplicaSpecs.\(role).template"}]

	"AutoscalingRunnerSet.actions.github.com": ["spec.template"]
}
