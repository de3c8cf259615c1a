"""A dataset on the Hugging Face Hub, read by range requests. Imported only when one is opened."""
