"""Roles: what each is granted, and the schema of views through which it sees the warehouse."""
