"""The queue: imports, jobs and heavy views as shards under leases, and the workers that run them."""
