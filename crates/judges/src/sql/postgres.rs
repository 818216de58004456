//! A PostgreSQL server, over one connection that is made again after any failure.

use std::path::Path;
use std::time::{Duration, Instant};

use credence_protocol::Invalid;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{Client, Config, Error, Row};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::AbortOnDropHandle;

use super::database::{Database, MOST_ROWS, NOT_ONE_COLUMN, VALUE_BYTES};
use super::schema::{Column, Schema, Table};
use super::settings::SqlConfig;
use super::types::Dialect;
use crate::{BoxFuture, http};

/// Not `PGPASSWORD`: a password kept for one server must not go to whichever one is named here.
const PASSWORD_VARIABLE: &str = "CREDENCE_SQL_PASSWORD";

/// Not `information_schema`, which hides what the role may not read: a hidden column would seem to be gone.
const CATALOGUE: &str = "
    SELECT n.nspname::text, c.relname::text, pg_catalog.pg_table_is_visible(c.oid),
        coalesce(array_agg(a.attname::text ORDER BY a.attnum) FILTER (WHERE a.attnum > 0), '{}'),
        coalesce(array_agg(pg_catalog.format_type(a.atttypid, a.atttypmod) ORDER BY a.attnum)
            FILTER (WHERE a.attnum > 0), '{}')
    FROM pg_catalog.pg_class c
    JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND NOT a.attisdropped
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relpersistence <> 't'
    GROUP BY n.nspname, c.relname, c.oid
    ORDER BY 1, 2";

pub(super) struct Postgres {
    config: Config,
    tls: MakeRustlsConnect,
    place: String,
    timeout: Duration,
    link: Mutex<Link>,
}

enum Link {
    None,
    Open(Connection),
    /// When, and why. Those who waited meanwhile take its word, rather than each wait out a server that hangs.
    Failed(Instant, String),
}

struct Connection {
    client: Client,
    _driver: AbortOnDropHandle<()>,
}

impl Postgres {
    pub fn new(settings: &SqlConfig, folder: &Path, timeout: Duration) -> Result<Self, Invalid> {
        // No error here quotes the URL, which may hold a password.
        let url = &settings.database;
        Invalid::unless(url.starts_with("postgres://") || url.starts_with("postgresql://"), || {
            "a database is a postgres:// URL, or the path of a SQLite file".into()
        })?;
        // Every certificate is verified here, so these two are the same.
        let url = url.replace("sslmode=verify-full", "sslmode=require");
        let mut config: Config =
            url.parse().map_err(|error| Invalid::new(format!("the database's URL: {}", cause(&error))))?;
        Invalid::unless(config.get_password().is_none(), || {
            format!("the database's URL holds a password: put it in {PASSWORD_VARIABLE} or a `password_file`")
        })?;
        Invalid::unless(!config.get_hosts().is_empty(), || "the database's URL names no host".into())?;
        let password = match &settings.password_file {
            Some(file) => credence_secrets::read_private(&folder.join(file)).map_err(invalid)?,
            None => std::env::var_os(PASSWORD_VARIABLE).unwrap_or_default().into_encoded_bytes(),
        };
        if !password.trim_ascii().is_empty() {
            config.password(password.trim_ascii());
        }
        // `prefer`, the default, would let whoever is on the path turn TLS off and answer in the server's place.
        if config.get_ssl_mode() == SslMode::Prefer {
            let is_local = config.get_hosts().iter().all(is_local) && config.get_hostaddrs().is_empty();
            config.ssl_mode(if is_local { SslMode::Disable } else { SslMode::Require });
        }
        config.application_name("credence");
        let tls = tls(config.get_ssl_mode(), settings.ca_file.as_ref().map(|file| folder.join(file)).as_deref())?;
        let place = format!("postgres:{}", config.get_dbname().or(config.get_user()).unwrap_or("database"));
        Ok(Self { config, tls: MakeRustlsConnect::new(tls), place, timeout, link: Mutex::new(Link::None) })
    }

    async fn rows(&self, query: &str) -> Result<Vec<Row>, String> {
        let asked = Instant::now();
        let mut link = self.link.lock().await;
        if let Link::Failed(at, cause) = &*link
            && *at > asked
        {
            return Err(cause.clone());
        }
        // It is taken out, so that a call that is dropped halfway leaves no transaction open.
        let kept = match std::mem::replace(&mut *link, Link::None) {
            Link::Open(connection) if !connection.client.is_closed() => Some(connection),
            _ => None,
        };
        let exchange = async {
            let connection = match kept {
                Some(connection) => connection,
                None => self.connect().await?,
            };
            let limit = self.timeout.as_millis();
            connection.client.batch_execute(&format!("BEGIN READ ONLY; SET LOCAL statement_timeout = {limit}")).await?;
            let rows = connection.client.query_typed(query, &[]).await;
            connection.client.batch_execute("ROLLBACK").await?;
            Ok::<_, Error>((connection, rows))
        };
        // The server's own limit comes first, so that one slow query is not taken for an outage.
        let failure = match tokio::time::timeout(self.timeout + Duration::from_secs(1), exchange).await {
            Ok(Ok((connection, rows))) => {
                *link = Link::Open(connection);
                return rows.map_err(|error| cause(&error));
            }
            Ok(Err(error)) => cause(&error),
            Err(_) => format!("no answer in {} s", self.timeout.as_secs()),
        };
        *link = Link::Failed(Instant::now(), failure.clone());
        Err(failure)
    }

    async fn connect(&self) -> Result<Connection, Error> {
        let (client, driver) = self.config.connect(self.tls.clone()).await?;
        // Whatever ends it also fails the client's next call.
        let driver = tokio::spawn(async { drop(driver.await) });
        Ok(Connection { client, _driver: AbortOnDropHandle::new(driver) })
    }
}

impl Database for Postgres {
    fn place(&self) -> &str {
        &self.place
    }

    fn schema(&self) -> BoxFuture<'_, Result<Schema, String>> {
        Box::pin(async {
            let table = |row: &Row| {
                let (names, types): (Vec<String>, Vec<String>) = (row.try_get(3)?, row.try_get(4)?);
                let columns = names.into_iter().zip(types).map(|(name, declared)| Column { name, declared }).collect();
                let (schema, name, is_visible) = (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
                Ok(Table { schema, name, is_visible, columns: Some(columns) })
            };
            let tables = self.rows(CATALOGUE).await?.iter().map(table).collect::<Result<_, Error>>();
            Ok(Schema::new(Dialect::Postgres, tables.map_err(|error| cause(&error))?))
        })
    }

    fn column<'a>(&'a self, query: &'a str) -> BoxFuture<'a, Result<Vec<Value>, String>> {
        Box::pin(async move {
            // As a subquery it can only be a SELECT. The server turns any type into JSON, and bounds the reply.
            let bounded = format!(
                "SELECT CASE WHEN octet_length(line) <= {VALUE_BYTES} THEN line ELSE '{{\"long\": null}}' END \
                 FROM (SELECT to_json(found.*)::text AS line FROM (\n{query}\n) AS found LIMIT {}) AS lines",
                MOST_ROWS + 1
            );
            let value = |row: &Row| {
                let fields: serde_json::Map<String, Value> = serde_json::from_str(row.try_get(0).ok()?).ok()?;
                let mut values = fields.into_values();
                let only = values.next()?;
                values.next().is_none().then_some(only)
            };
            let values = self.rows(&bounded).await?.iter().map(value).collect::<Option<_>>();
            values.ok_or_else(|| NOT_ONE_COLUMN.into())
        })
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback()),
        Host::Unix(_) => true,
    }
}

fn tls(mode: SslMode, ca_file: Option<&Path>) -> Result<ClientConfig, Invalid> {
    let builder = ClientConfig::builder_with_provider(http::crypto().into());
    let builder = builder.with_safe_default_protocol_versions().map_err(invalid)?;
    let mut roots = RootCertStore::empty();
    if let Some(path) = ca_file {
        let in_file = |error| Invalid::new(format!("{}: {error}", path.display()));
        for certificate in CertificateDer::pem_file_iter(path).map_err(in_file)? {
            roots.add(certificate.map_err(in_file)?).map_err(invalid)?;
        }
        Invalid::unless(!roots.is_empty(), || format!("{} holds no PEM certificate", path.display()))?;
    } else if mode != SslMode::Disable {
        return Ok(builder.with_platform_verifier().map_err(invalid)?.with_no_client_auth());
    }
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

/// A server's message may quote data, so a ballot gets only its code.
fn cause(error: &Error) -> String {
    let Some(refusal) = error.as_db_error() else { return http::innermost(error) };
    tracing::debug!("PostgreSQL says: {refusal}");
    let code = refusal.code().code();
    let meaning = match code {
        "28000" | "28P01" => "it refused the user or the password",
        "3D000" => "it has no such database",
        "42501" => "the user lacks a privilege",
        "42P01" | "42703" => "a query names a table or column that is not there",
        "25006" => "a query tried to write",
        "57014" => "a query ran out of time",
        "57P01" | "57P03" => "it is starting or stopping",
        _ => "CREDENCE_LOG=credence_judges=debug shows why",
    };
    format!("the server answered {code}: {meaning}")
}

fn invalid(error: impl ToString) -> Invalid {
    Invalid::new(error.to_string())
}
