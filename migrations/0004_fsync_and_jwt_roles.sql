-- Every change commits with an audit event. `fsync` can be turned off by a reload, so it is
-- checked in each such commit. The SQLSTATE is matched in src/store/error.rs.
CREATE FUNCTION reject_write_without_fsync() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    RAISE 'fsync is off' USING ERRCODE = '55F00';
END $$;
CREATE TRIGGER require_fsync BEFORE INSERT ON audit_log
FOR EACH STATEMENT WHEN (current_setting('fsync') = 'off')
EXECUTE FUNCTION reject_write_without_fsync();

-- The mappings from a JWT's claim value to a reviewer's or an admin's role, as of the last start,
-- and when one was last removed. What a JWT reviewer approved before that does not count.
ALTER TABLE gateway ADD jwt_role_mappings text[] NOT NULL DEFAULT '{}',
    ADD jwt_roles_revoked_at timestamptz;
-- Until this version the values were fixed. No settings match this entry, so the next start
-- removes it.
UPDATE gateway SET jwt_role_mappings = '{implicit}'
WHERE EXISTS (SELECT FROM accounts WHERE kind = 'reviewer' AND name LIKE 'jwt:%')
    OR EXISTS (SELECT FROM console_passes WHERE reviewer LIKE 'jwt:%')
    OR EXISTS (SELECT FROM standing_approvals WHERE reviewer LIKE 'jwt:%')
    OR EXISTS (SELECT FROM tasks WHERE (reviewed OR due_at IS NOT NULL) AND progress LIKE '%"jwt:%');
