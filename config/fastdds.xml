<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS's stock shared-memory segment, 512 KiB, is smaller than one frame. The publisher's
     segment is the one that counts, so give this profile to the camera driver too.
     `superpixels transport` names a copy whose segment is sized for the machine. -->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>superpixels_shared_memory</transport_id>
        <type>SHM</type>
        <!-- In bytes. 16 MiB holds two 1080p frames, and fits Docker's /dev/shm three times. -->
        <segment_size>16777216</segment_size>
      </transport_descriptor>
      <!-- Without UDP, other machines lose sight of the node. -->
      <transport_descriptor>
        <transport_id>superpixels_udp</transport_id>
        <type>UDPv4</type>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="superpixels" is_default_profile="true">
      <rtps>
        <userTransports>
          <transport_id>superpixels_shared_memory</transport_id>
          <transport_id>superpixels_udp</transport_id>
        </userTransports>
        <useBuiltinTransports>false</useBuiltinTransports>
        <!-- A new process often finds this one only by its next announcement: stock, every 3 s. -->
        <builtin>
          <discovery_config>
            <leaseAnnouncement><sec>1</sec></leaseAnnouncement>
          </discovery_config>
        </builtin>
      </rtps>
    </participant>
  </profiles>
</dds>
