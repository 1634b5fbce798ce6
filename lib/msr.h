/* Intel's PMU registers, in address order, with their bits. */
#pragma once

#include "lib/base.h"

#define MSR_SMI_COUNT       0x34
#define MSR_MICROCODE       0x8b
#define MSR_PMC(n)          (0xc1U + (n))
#define MSR_TSX_FORCE_ABORT 0x10f

#define MSR_EVTSEL(n)   (0x186U + (n))
#define EVTSEL_USR      BIT(16)
#define EVTSEL_OS       BIT(17)
#define EVTSEL_INT      BIT(20)
#define EVTSEL_EN       BIT(22)
#define EVTSEL_ADAPTIVE BIT(34)

#define MSR_MISC_ENABLE        0x1a0
#define MISC_PERFMON_AVAILABLE BIT(7)
#define MISC_PEBS_UNAVAILABLE  BIT(12)

#define MSR_LBR_SELECT 0x1c8
#define MSR_LBR_TOS    0x1c9

#define MSR_DEBUGCTL        0x1d9
#define DEBUGCTL_LBR        BIT(0)
#define DEBUGCTL_FREEZE_LBR BIT(11)
#define DEBUGCTL_FREEZE_PMU BIT(12)
#define DEBUGCTL_FREEZE_SMM BIT(14)

#define MSR_FIXED_CTR(m) (0x309U + (m))
#define MSR_PERF_METRICS 0x329

#define MSR_PERF_CAPABILITIES 0x345
#define CAP_LBR_FORMAT        BITS(5, 0)
#define CAP_PEBS_TRAP         BIT(6)
#define CAP_PEBS_REGISTERS    BIT(7)
#define CAP_FREEZE_SMM        BIT(12)
#define CAP_FULL_WIDTH        BIT(13)
#define CAP_PEBS_BASELINE     BIT(14)
#define CAP_METRICS           BIT(15)
#define CAP_PEBS_TIMED        BIT(17)

/* The bits of fixed counter 0; those of counter m are 4m higher. */
#define MSR_FIXED_CTR_CTRL 0x38d
#define FIXED_OS           BIT(0)
#define FIXED_USR          BIT(1)
#define FIXED_INT          BIT(3)
#define FIXED_ADAPTIVE     BIT(32)

#define MSR_GLOBAL_STATUS       0x38e
#define MSR_GLOBAL_CTRL         0x38f
#define MSR_GLOBAL_STATUS_RESET 0x390
#define MSR_GLOBAL_STATUS_SET   0x391
#define MSR_GLOBAL_INUSE        0x392
#define GLOBAL_METRICS          BIT(48)
#define GLOBAL_ARCH_PEBS        BIT(54)
#define GLOBAL_LBR_FROZEN       BIT(58)
#define GLOBAL_FROZEN           BIT(59)
#define GLOBAL_DS_BUFFER        BIT(62)

#define MSR_PEBS_ENABLE 0x3f1

#define MSR_PEBS_DATA_CFG    0x3f2
#define DATA_CFG_LBR_SHIFT   24
#define DATA_CFG_COUNT_SHIFT 32

#define MSR_PEBS_BASE 0x3f4

#define MSR_PEBS_INDEX             0x3f5
#define PEBS_INDEX_OFFSET          BITS(26, 4)
#define PEBS_INDEX_ENABLE          BIT(32)
#define PEBS_INDEX_THRESHOLD_SHIFT 32 /* for a byte offset */

#define MSR_PEBS_LD_LAT      0x3f6
#define MSR_A_PMC(n)         (0x4c1U + (n))
#define MSR_DS_AREA          0x600
#define MSR_LBR_FROM(i)      (0x680U + (i))
#define MSR_LBR_TO(i)        (0x6c0U + (i))
#define MSR_LBR_INFO(i)      (0xdc0U + (i))
#define MSR_ARCH_LBR_INFO(i) (0x1200U + (i))

#define MSR_ARCH_LBR_CTL     0x14ce
#define ARCH_LBR_RECORD_ALL  0x7f0007U
#define MSR_ARCH_LBR_DEPTH   0x14cf
#define MSR_ARCH_LBR_FROM(i) (0x1500U + (i))
#define MSR_ARCH_LBR_TO(i)   (0x1600U + (i))

/* Version 6. `counter` is n for general counter n, and 32 + m for fixed counter m. */
#define MSR_V6_CTR(counter)   (0x1900U + 4 * (counter))
#define MSR_V6_CFG_A(counter) (0x1901U + 4 * (counter))
#define MSR_V6_CFG_B(counter) (0x1902U + 4 * (counter))
#define MSR_V6_CFG_C(counter) (0x1903U + 4 * (counter))

/* In CFG_C and, but for the reload value, in the header of an architectural PEBS record */
#define CFG_C_RELOAD    BITS(31, 0)
#define CFG_C_ALLOW     BIT(35)
#define CFG_C_GP        BIT(36)
#define CFG_C_FIXED     BIT(37)
#define CFG_C_METRICS   BIT(38)
#define CFG_C_LBR       BITS(41, 40)
#define CFG_C_XMM       BIT(49)
#define CFG_C_YMM       BIT(50)
#define CFG_C_APX       BIT(51)
#define CFG_C_OPMASK    BIT(53)
#define CFG_C_ZMM       BIT(54)
#define CFG_C_HIGH_ZMM  BIT(55)
#define CFG_C_GPR       BIT(61)
#define CFG_C_AUXILIARY BIT(62)
#define CFG_C_ENABLE    BIT(63)
