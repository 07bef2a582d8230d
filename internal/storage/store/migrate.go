package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

const (
	// schemaVersion is the number of the last file in migrations. A released migration is never edited.
	schemaVersion = 2
	versionTable  = "harbor_migrations"
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

// checkSchema reports whether db needs no migration. It fails only for a schema from a newer Harbor:
// an unreadable version table is left to the migration, which creates it or reports the cause.
func checkSchema(ctx context.Context, db *sql.DB) (isCurrent bool, _ error) {
	var version int64
	err := db.QueryRowContext(ctx, `SELECT max(version_id) FROM `+versionTable).Scan(&version)
	if version > schemaVersion {
		return false, fmt.Errorf("%w: its schema has version %d and this Harbor supports up to version %d; "+
			"upgrade Harbor", ErrUnsafeConfig, version, schemaVersion)
	}
	return err == nil && version == schemaVersion, nil
}

// migrateSchema applies the pending migrations, each in its own transaction. The caller holds the schema lock.
func (d *dialect) migrateSchema(ctx context.Context, db *sql.DB) error {
	if isCurrent, err := checkSchema(ctx, db); isCurrent || err != nil {
		return err
	}
	migrations, err := d.loadMigrations()
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(d.name, db, nil,
		goose.WithGoMigrations(migrations...), goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate the schema to version %d: %w", schemaVersion, err)
	}
	return nil
}

func (d *dialect) loadMigrations() ([]*goose.Migration, error) {
	paths, err := fs.Glob(migrationFiles, "migrations/*.sql")
	if err != nil {
		return nil, err
	}
	var migrations []*goose.Migration
	for _, path := range paths {
		version, err := goose.NumericComponent(path)
		if err != nil {
			return nil, err
		}
		script, err := migrationFiles.ReadFile(path)
		if err != nil {
			return nil, err
		}
		runScript := func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, d.macros.Replace(string(script)))
			return err
		}
		migrations = append(migrations, goose.NewGoMigration(version, &goose.GoFunc{RunTx: runScript}, nil))
	}
	return migrations, nil
}
