package presets

import (
	"list"
	"strings"
)

// A rule: each image comes from one of #registries. An entry is a host, or a host with a folder.
AllowedRegistries: {
	#registries!: [...string]
	pod: _
	let images = [
		for group in [*pod.spec.containers | [], *pod.spec.initContainers | [], *pod.spec.ephemeralContainers | []]
		for c in group if c.image != _|_ {c.image},
		for volume in *pod.spec.volumes | [] if volume.image.reference != _|_ {volume.image.reference},
	]
	for image in images {
		// The image as the runtime reads it: nginx is docker.io/library/nginx.
		let full = [
			if image =~ #"^docker\.io/[^/]+$"# {"docker.io/library/" + strings.TrimPrefix(image, "docker.io/")},
			if image =~ #"^([^/]*[.:][^/]*|localhost)/"# {image},
			if strings.Contains(image, "/") {"docker.io/" + image},
			"docker.io/library/" + image,
		][0]
		let fits = [for allowed in #registries {strings.HasPrefix(full, strings.TrimSuffix(allowed, "/")+"/")}]
		if !list.Contains(fits, true) {
			deny: "the image \(image) is not from \(strings.Join(#registries, " or "))": true
		}
	}
}

// A rule: each image has a digest, or a tag that is not one of #moving. With #digest, it has a digest.
PinnedImages: {
	#digest: *false | bool
	#moving: *["latest"] | [...string]
	pod: _
	let images = [
		for group in [*pod.spec.containers | [], *pod.spec.initContainers | [], *pod.spec.ephemeralContainers | []]
		for c in group if c.image != _|_ {c.image},
		for volume in *pod.spec.volumes | [] if volume.image.reference != _|_ {volume.image.reference},
	]
	for image in images if !strings.Contains(image, "@") {
		if #digest {
			deny: "pin the image \(image) to a digest": true
		}

		// A colon before the last slash is the registry's port.
		if !#digest && image !~ ":[^/]+$" {
			deny: "the image \(image) has no tag; pin it to a version or a digest": true
		}
		for tag in #moving if !#digest && strings.HasSuffix(image, ":"+tag) {
			deny: "the tag of the image \(image) moves; pin it to a version or a digest": true
		}
	}
}
