/* The calls of libcuda that list cards. STAND_IN_CARDS is like "12.4 7.5 Tesla T4;" for each. */
#include <stdio.h>
#include <stdlib.h>

enum { INVALID_VALUE = 1, NO_DEVICE = 100 };
static struct { int major, minor; char name[64]; } cards[8];
static int count, cuda_major, cuda_minor;

int cuInit(unsigned flags) {
    const char *rest = getenv("STAND_IN_CARDS");
    int used;
    for (count = 0; sscanf(rest, "%d.%d %d.%d %63[^;];%n", &cuda_major, &cuda_minor,
                           &cards[count].major, &cards[count].minor, cards[count].name, &used) == 5;
         count++)
        rest += used;
    return count ? 0 : NO_DEVICE;
}

int cuDriverGetVersion(int *version) { *version = 1000 * cuda_major + 10 * cuda_minor; return 0; }
int cuDeviceGetCount(int *result) { *result = count; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }

int cuDeviceGetName(char *name, int length, int device) {
    snprintf(name, length, "%s", cards[device].name);
    return 0;
}

int cuDeviceGetAttribute(int *result, int attribute, int device) {
    if (attribute != 75 && attribute != 76) return INVALID_VALUE;
    *result = attribute == 75 ? cards[device].major : cards[device].minor;
    return 0;
}
