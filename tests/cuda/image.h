// The kernels of a cubin or of simple PTX, with their parameters as the compiler laid them out.
#pragma once
#include <cstring>
#include <elf.h>
#include <map>
#include <sstream>
#include <string>
#include <vector>

struct Parameter {
    size_t offset, size;
};

struct Image {
    // 0 for PTX.
    unsigned capability = 0;
    std::map<std::string, std::vector<Parameter>> kernels;
    // The size of each.
    std::map<std::string, size_t> variables;

    explicit Image(const char *bytes) { strncmp(bytes, ELFMAG, SELFMAG) ? read_ptx(bytes) : read_cubin(bytes); }

    // Each word stands alone, and each parameter is a scalar: `.entry name ( .param .u64 first )`.
    void read_ptx(const char *text) {
        std::istringstream words(text);
        for (std::string word, name; words >> word;) {
            if (word == ".entry" && words >> name) kernels[name];
            if (word != ".param" || !(words >> word)) continue;
            auto &known = kernels[name];
            const size_t size = std::stoul(word.substr(2)) / 8,
                         end = known.empty() ? 0 : known.back().offset + known.back().size;
            known.push_back({(end + size - 1) / size * size, size});
        }
    }

    void read_cubin(const char *bytes) {
        const auto &header = *(const Elf64_Ehdr *)bytes;
        capability = header.e_flags >> (header.e_ident[EI_ABIVERSION] < 8 ? 0 : 8) & 0xff;
        const auto *sections = (const Elf64_Shdr *)(bytes + header.e_shoff);
        for (const auto *section = sections; section < sections + header.e_shnum; section++) {
            const std::string name = bytes + sections[header.e_shstrndx].sh_offset + section->sh_name,
                              prefix = ".nv.info.";
            if (name.rfind(prefix, 0) == 0)
                kernels[name.substr(prefix.size())] = parameters(bytes + section->sh_offset, section->sh_size);
            if (section->sh_type != SHT_SYMTAB) continue;
            const auto *symbols = (const Elf64_Sym *)(bytes + section->sh_offset);
            for (const auto *symbol = symbols; symbol < symbols + section->sh_size / sizeof *symbol; symbol++)
                if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC && symbol->st_size)
                    variables[bytes + sections[section->sh_link].sh_offset + symbol->st_name] = symbol->st_size;
        }
    }

    static std::vector<Parameter> parameters(const char *records, size_t length) {
        constexpr uint8_t has_payload = 4, is_parameter = 0x17;
        struct Record {
            uint8_t format, kind;
            uint16_t payload;
            uint32_t unused;
            uint16_t place, offset;
            uint32_t flags : 18, size : 14;
        };
        std::vector<Parameter> found;
        for (size_t at = 0; at < length;) {
            const auto &record = *(const Record *)(records + at);
            if (record.kind == is_parameter) {
                found.resize(std::max<size_t>(found.size(), record.place + 1));
                found[record.place] = {record.offset, record.size};
            }
            at += 4 + (record.format == has_payload ? record.payload : 0);
        }
        return found;
    }
};
