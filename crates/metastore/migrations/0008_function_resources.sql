-- The jars, files and archives that CREATE FUNCTION named after USING, in JSON.
ALTER TABLE functions ADD COLUMN resources TEXT NOT NULL DEFAULT '[]';
