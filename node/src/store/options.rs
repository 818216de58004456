//! How RocksDB is set up for each of the two stores.

use rocksdb::{
    BlockBasedOptions, Cache, DBCompactionStyle, DBCompressionType, DBRecoveryMode, LogLevel, Options,
    UniversalCompactOptions,
};

/// The share of the oldest blob files whose live values a compaction moves, so that the dead ones go.
/// The journal needs none of that, since pruning empties whole files.
pub(super) const JOURNAL_BLOBS_COLLECTED: f64 = 0.0;
/// In the state, long records that are replaced lie between leaves that live for ever.
pub(super) const STATE_BLOBS_COLLECTED: f64 = 0.25;

pub(super) fn journal_options() -> Options {
    // Room for the blocks of a busy half second. The cache serves only peers that catch up.
    let mut options = options(2 << 20, 1 << 20, JOURNAL_BLOBS_COLLECTED);
    options.set_compression_type(DBCompressionType::None);
    // Blocks are nearly all of it. They shrink by about half, and what is not written cannot hold up a vote's sync.
    options.set_blob_compression_type(DBCompressionType::Lz4);
    options.set_level_zero_file_num_compaction_trigger(8);
    // Only a last write that is cut short may be dropped. The default would drop all that follows damage, votes included.
    options.set_wal_recovery_mode(DBRecoveryMode::TolerateCorruptedTailRecords);
    options
}

pub(super) fn state_options() -> Options {
    // Two memtables and the cache are a third of what a busy node holds. A crash replays at most the memtables.
    let mut options = options(6 << 20, 3 << 20, STATE_BLOBS_COLLECTED);
    options.create_if_missing(true);
    // Most reads ask for a new belief's id, which is not there.
    options.set_memtable_whole_key_filtering(true);
    options.set_memtable_prefix_bloom_ratio(0.02);
    options.set_compression_type(DBCompressionType::Lz4);
    options.set_blob_compression_type(DBCompressionType::Lz4);

    // Nearly every row is written once, so merging gains only fewer filters to ask. Each merge takes at least four runs
    // of about one size, so a row is rewritten once each time that the state grows fourfold.
    let mut merging = UniversalCompactOptions::default();
    merging.set_min_merge_width(4);
    merging.set_size_ratio(20);
    merging.set_max_size_amplification_percent(400);
    // The newest rows will be rewritten soon, so compressing them is not worth it yet.
    merging.set_compression_size_percent(70);
    options.set_universal_compaction_options(&merging);
    // Beyond this many runs RocksDB merges whatever their sizes, which rewrites the same rows again and again.
    options.set_level_zero_file_num_compaction_trigger(12);
    options.set_level_zero_slowdown_writes_trigger(40);
    options.set_level_zero_stop_writes_trigger(60);
    options
}

fn options(memtable_bytes: usize, cache_bytes: usize, blobs_collected: f64) -> Options {
    let mut table = BlockBasedOptions::default();
    // One read in a hundred of a key that a file lacks goes to the disk.
    table.set_bloom_filter(10.0, false);
    // The index of a file stays in memory, and is a quarter of what the default size makes it.
    table.set_block_size(16 << 10);
    table.set_block_cache(&Cache::new_lru_cache(cache_bytes));
    let mut options = Options::default();
    options.set_block_based_table_factory(&table);
    options.set_write_buffer_size(memtable_bytes);
    // Blocks and runs of leaves are large and never change, so compaction moves only their keys.
    options.set_enable_blob_files(true);
    options.set_min_blob_size(2048);
    options.set_enable_blob_gc(true);
    options.set_blob_gc_age_cutoff(blobs_collected);
    options.set_compaction_style(DBCompactionStyle::Universal);
    options.set_max_open_files(4096);
    // An idle node writes nothing.
    options.set_log_level(LogLevel::Warn);
    options.set_stats_dump_period_sec(0);
    options.set_keep_log_file_num(2);
    options
}
