package store

import (
	"database/sql"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"

	_ "modernc.org/sqlite" // the driver

	"github.com/dipper-radio/dipper/agent/input"
)

// FileName is the store's name in a run's folder.
const FileName = "trial.db"

const (
	version     = 1
	application = 0x44695472 // "DiTr", in the file's header
)

//go:embed schema.sql
var schema string

// connect opens the store in a folder. Only a writer may find it blank.
func connect(dir string, write bool) (*sql.DB, error) {
	path, err := filepath.Abs(filepath.Join(dir, FileName))
	if err != nil {
		return nil, err
	}
	options := "mode=ro&_pragma=busy_timeout(30000)"
	if write {
		options = "_txlock=immediate&_pragma=busy_timeout(30000)&_pragma=synchronous(normal)&_pragma=cache_size(-32000)"
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options}).String())
	if err != nil {
		return nil, err
	}
	if err := prepare(db, write); err != nil {
		_ = db.Close()
		return nil, &input.Error{
			File: filepath.Join(dir, FileName), Problem: err.Error(),
			Remedy: "name a folder that this version of dipper trial or dipper testbed wrote, or a new one to record into",
		}
	}
	return db, nil
}

func prepare(db *sql.DB, write bool) error {
	var owner, found, tables int
	err := db.QueryRow(`SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&owner, &found, &tables)
	switch {
	case err != nil:
		return err
	case write && tables == 0:
		_, err = db.Exec(fmt.Sprintf("PRAGMA journal_mode = wal; BEGIN IMMEDIATE; %s PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
			schema, application, version))
	case owner != application:
		return errors.New("this is not the record of a trial")
	case found != version:
		return fmt.Errorf("its format is version %d, not %d", found, version)
	case write:
		_, err = db.Exec("PRAGMA journal_mode = wal")
	}
	return err
}

// each runs a query and calls row for every result.
func each(db *sql.DB, row func(*sql.Rows) error, query string, args ...any) error {
	rows, err := db.Query(query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := row(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// documents reads a query's one column as JSON.
func documents[T any](db *sql.DB, query string) (all []T, err error) {
	err = each(db, func(rows *sql.Rows) error {
		var text []byte
		if err := rows.Scan(&text); err != nil {
			return err
		}
		all = append(all, *new(T))
		return json.Unmarshal(text, &all[len(all)-1])
	}, query)
	return all, err
}
