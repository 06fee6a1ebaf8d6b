/* The head of a weights file, which is little-endian. The constants follow it. */
typedef struct ek_weights_header {
    char magic[8];
    uint64_t version;
    uint64_t layout; /* tells the weights of different builds apart */
    uint64_t size, checksum;
    uint64_t rank; /* whose shards it holds; 0 if it has none */
    uint64_t reserved[2];
} ek_weights_header;

#define EK_WEIGHTS_MAGIC "EINKORNW"
#define EK_WEIGHTS_VERSION 1
#define EK_CHECKSUM_START {1, 2, 3, 4}

/* One-to-one in each argument, so damage to a single word always changes the checksum. */
static uint64_t ek_checksum_step(uint64_t sum, uint64_t word)
{
    sum = (sum ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return sum ^ sum >> 32;
}

/* Four independent sums keep up with memory. Only the last piece may end inside their 32 bytes. */
static void ek_checksum_add(uint64_t *state, const unsigned char *bytes, size_t size)
{
    uint64_t sums[4];

    memcpy(sums, state, sizeof sums);
    for (size_t at = 0; at < size; at += sizeof sums) {
        uint64_t words[4] = {0};

        if (size - at >= sizeof words)
            memcpy(words, bytes + at, sizeof words);
        else
            memcpy(words, bytes + at, size - at);
        for (int n = 0; n < 4; n++)
            sums[n] = ek_checksum_step(sums[n], words[n]);
    }
    memcpy(state, sums, sizeof sums);
}

static uint64_t ek_checksum_end(const uint64_t *sums, uint64_t size)
{
    uint64_t total = size;

    for (int n = 0; n < 4; n++)
        total = ek_checksum_step(total, sums[n]);
    return total;
}
