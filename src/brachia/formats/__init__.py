"""Bytes to models, tables and markers, and back. All knowledge of file versions is here."""
