"""The queue: imports and jobs as shards under leases, and the workers that run them."""
