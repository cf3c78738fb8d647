package revision

import "github.com/gitops-ops/gitops-ops/internal/render"

// FilesRead returns the files and links of the repository that the last successful read has opened.
func (c *Cache) FilesRead() map[string]bool {
	files := map[string]bool{}
	for _, read := range c.Footprint().reads {
		isOpened := read.Aspect == render.FileContent || read.Aspect == render.LinkTarget
		if isOpened && !read.platform {
			files[read.Name] = true
		}
	}
	return files
}
