"""The faces of cdmwatch. They call services and lay out their views."""
