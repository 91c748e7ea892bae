"""Text as word ids, in batches on disk."""
