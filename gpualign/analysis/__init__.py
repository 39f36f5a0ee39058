"""Questions about whole collections."""
