package policy

rules: "crd-health": {
	match: {apiVersion: =~"^apiextensions\\.k8s\\.io/", kind: "CustomResourceDefinition"}
	health: {
		ready: status: conditions: [{type: "Established", status: "True"}]
		failed: status: conditions: [{type: "NamesAccepted", status: "False"}]
	}
}

// An unavailable backend may yet start, so nothing here counts as failed.
rules: "apiservice-health": {
	match: {apiVersion: =~"^apiregistration\\.k8s\\.io/", kind: "APIService"}
	health: ready: status: conditions: [{type: "Available", status: "True"}]
}

// A hook has to end, where any other Pod need only be ready.
rules: "hook-health": {
	match: {apiVersion: "v1", kind: "Pod", labels: "gitops-ops.dev/hook": "true"}
	health: {
		ready: status: phase:  "Succeeded"
		failed: status: phase: "Failed"
	}
}

rules: "workflow-hook-health": {
	match: {apiVersion: =~"^argoproj\\.io/", kind: "Workflow", labels: "gitops-ops.dev/hook": "true"}
	health: {
		ready: status: phase:  "Succeeded"
		failed: status: phase: "Failed" | "Error"
	}
}

rules: "tekton-hook-health": {
	match: {apiVersion: =~"^tekton\\.dev/", kind: "PipelineRun" | "TaskRun", labels: "gitops-ops.dev/hook": "true"}
	health: {
		ready: status: conditions: [{type: "Succeeded", status: "True"}]
		failed: status: conditions: [{type: "Succeeded", status: "False"}]
	}
}

// kstatus calls a Job current while it still runs.
rules: "job-health": {
	match: {apiVersion: =~"^batch/", kind: "Job"}
	health: {
		ready: status: conditions: [{type: "Complete", status: "True"}]
		failed: status: conditions: [{type: "Failed", status: "True"}]
	}
}
