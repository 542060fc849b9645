-- Wireshark dissector for Dipper's captures. Put it in Wireshark's personal plugin folder, or run
--   tshark -X lua_script:dipper.lua -r FILE

-- luacheck: read globals Proto ProtoField ProtoExpert DissectorTable base expert wtap wtap_encaps

local radio = Proto("dipper_radio", "Dipper radio")
local mesh = Proto("dipper", "Dipper")

local RADIO_VERSION, RADIO_SIZE = 1, 20
local MESH_VERSION, HEADER_SIZE, BOOT_SIZE, TAG_SIZE = 1, 9, 16, 12
local SENT, DAMAGED = 0, 2
local BEACON, EVERYONE = 1, 0xffff

local directions = { [SENT] = "sent", "received", "damaged" }
local kinds = { "beacon", "update", "rts", "cts", "data", "ack" }

local r = {
    direction = ProtoField.uint8("dipper_radio.direction", "Direction", base.DEC, directions),
    node = ProtoField.uint16("dipper_radio.node", "Node"),
    frequency = ProtoField.uint32("dipper_radio.frequency", "Frequency", base.UNIT_STRING, { " Hz" }),
    airtime = ProtoField.uint32("dipper_radio.airtime", "Airtime", base.UNIT_STRING, { " µs" }),
    power = ProtoField.float("dipper_radio.power", "Power", { " dBm" }),
    level = ProtoField.float("dipper_radio.level", "Level", { " dBm" }),
    snr = ProtoField.float("dipper_radio.snr", "SNR", { " dB" }),
}
radio.fields = r

local m = {
    version = ProtoField.uint8("dipper.version", "Version", base.DEC, nil, 0xc0),
    stamp = ProtoField.uint8("dipper.stamp", "Hopping stamp, in pairs of bytes", base.DEC, nil, 0x38),
    kind = ProtoField.uint8("dipper.kind", "Kind", base.DEC, kinds, 0x07),
    from = ProtoField.uint16("dipper.from", "From"),
    to = ProtoField.uint16("dipper.to", "To"),
    counter = ProtoField.uint32("dipper.counter", "Counter"),
    boot = ProtoField.bytes("dipper.boot", "Boot"),
    sealed = ProtoField.bytes("dipper.sealed", "Sealed body"),
    tag = ProtoField.bytes("dipper.tag", "Tag"),
}
mesh.fields = m

local foreign = ProtoExpert.new("dipper.foreign", "Not a Dipper frame of this version",
    expert.group.UNDECODED, expert.severity.NOTE)
mesh.experts = { foreign }

-- Returns a summary of the frame.
local function dissect_frame(frame, pinfo, root)
    local tree = root:add(mesh, frame)
    local first = frame(0, 1)
    local kind = first:bitfield(5, 3)
    local clear = HEADER_SIZE + (kind == BEACON and BOOT_SIZE or 0)
    local sealed = frame:len() - clear - TAG_SIZE
    if first:bitfield(0, 2) ~= MESH_VERSION or not kinds[kind] or sealed < 0 then
        tree:add_proto_expert_info(foreign)
        return "foreign"
    end

    tree:add(m.version, first)
    tree:add(m.stamp, first)
    tree:add(m.kind, first)
    tree:add(m.from, frame(1, 2))
    tree:add(m.to, frame(3, 2))
    tree:add(m.counter, frame(5, 4))
    if kind == BEACON then
        tree:add(m.boot, frame(HEADER_SIZE, BOOT_SIZE))
    end
    if sealed > 0 then
        tree:add(m.sealed, frame(clear, sealed))
    end
    tree:add(m.tag, frame(clear + sealed, TAG_SIZE))

    local to = frame(3, 2):uint()
    pinfo.cols.src = tostring(frame(1, 2):uint())
    pinfo.cols.dst = to == EVERYONE and "everyone" or tostring(to)
    return kinds[kind]
end

local function add_if_known(tree, field, range)
    local value = range:float()
    if value == value then -- NaN stands for unknown
        tree:add(field, range)
    end
end

function radio.dissector(tvb, pinfo, root)
    if tvb:len() < RADIO_SIZE or tvb(0, 1):uint() ~= RADIO_VERSION then
        return 0
    end
    local direction = tvb(1, 1):uint()
    local tree = root:add(radio, tvb(0, RADIO_SIZE))
    tree:add(r.direction, tvb(1, 1))
    tree:add(r.node, tvb(2, 2))
    tree:add(r.frequency, tvb(4, 4))
    tree:add(r.airtime, tvb(8, 4))
    add_if_known(tree, direction == SENT and r.power or r.level, tvb(12, 4))
    add_if_known(tree, r.snr, tvb(16, 4))

    local summary = "frame"
    if direction ~= DAMAGED and tvb:len() > RADIO_SIZE then
        summary = dissect_frame(tvb(RADIO_SIZE), pinfo, root)
    end
    pinfo.cols.protocol = "Dipper"
    pinfo.cols.info = string.format("%s %s at node %d", summary, directions[direction] or "seen", tvb(2, 2):uint())
    return tvb:len()
end

DissectorTable.get("wtap_encap"):add((wtap_encaps or wtap).USER0, radio)
