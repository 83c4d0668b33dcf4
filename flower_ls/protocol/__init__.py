"""The flower/* messages. The JSON Schema, the TypeScript types and the docs are generated from them."""
