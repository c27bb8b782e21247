"""From chapter sources to a site: parameters, papermill, the cache and rendering."""
